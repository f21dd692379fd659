package dev.mortise.graph;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mortise.spi.Plugin;
import dev.mortise.spi.Source;
import dev.mortise.spi.StageType;
import java.util.List;
import org.junit.jupiter.api.Test;

class StageCatalogTest {
  @StageType(name = "read", doc = "Has the name of another type.")
  interface OtherRead extends Source<TestStageTypes.Options> {}

  interface Unannotated extends Source<TestStageTypes.Options> {}

  @Test
  void findsTypesOfAllPluginsByName() {
    StageCatalog catalog =
        createCatalog(
            () -> List.of(TestStageTypes.Write.class), () -> List.of(TestStageTypes.Split.class));

    assertThat(catalog.getNames()).containsExactly("split", "write");
    assertThat(catalog.find("split"))
        .contains(
            new StageDefinition(
                "split",
                "A transform with a second output.",
                List.of("rejected"),
                TestStageTypes.Split.class,
                TestStageTypes.Options.class));
    assertThat(catalog.find("read")).isEmpty();
  }

  @Test
  void acceptsOneClassFromTwoPlugins() {
    Plugin plugin = () -> List.of(TestStageTypes.Read.class);

    assertThat(createCatalog(plugin, plugin).getNames()).containsExactly("read");
  }

  @Test
  void rejectsTwoClassesWithOneName() {
    assertThatThrownBy(
            () -> createCatalog(() -> List.of(TestStageTypes.Read.class, OtherRead.class)))
        .hasMessage(
            "stage type 'read' is defined by both %s and %s",
            TestStageTypes.Read.class.getName(), OtherRead.class.getName());
  }

  @Test
  void rejectsClassWithoutAnnotation() {
    assertThatThrownBy(() -> createCatalog(() -> List.of(Unannotated.class)))
        .hasMessage("plugin class %s lacks @StageType", Unannotated.class.getName());
  }

  private static StageCatalog createCatalog(Plugin... plugins) {
    return new StageCatalog(List.of(plugins));
  }
}
