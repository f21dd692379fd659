package dev.mortise.transform;

import dev.mortise.spi.Plugin;
import dev.mortise.spi.Stage;
import java.util.List;

/** The built-in transforms, as a plugin. */
public final class Transforms implements Plugin {
  @Override
  public List<Class<? extends Stage<?>>> stages() {
    return List.of(
        ValuesStage.class,
        SelectStage.class,
        DeriveStage.class,
        RenameStage.class,
        DropStage.class,
        CastStage.class,
        FilterStage.class,
        DeduplicateStage.class,
        UnionStage.class,
        ExplodeStage.class,
        FlattenStage.class,
        AggregateStage.class,
        WindowStage.class,
        PivotStage.class,
        UnpivotStage.class,
        SortStage.class,
        LimitStage.class,
        RepartitionStage.class,
        CacheStage.class,
        SqlStage.class,
        JoinStage.class,
        ScdStage.class,
        CheckStage.class);
  }
}
