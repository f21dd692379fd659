package dev.mortise.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.mortise.graph.StageCatalog;
import dev.mortise.inject.Services;
import dev.mortise.spi.MortiseException;
import dev.mortise.yaml.JsonSchema;
import java.io.File;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(name = "init", description = "Creates an example project.")
@SuppressWarnings({"NullAway.Init", "FieldCanBeFinal"}) // picocli fills the fields.
final class InitCommand implements Callable<Integer> {
  private static final List<String> FILES =
      List.of("pipeline.yaml", "pipeline.test.yaml", "data/orders.csv", "data/customers.csv");
  private static final String SCHEMA = "mortise.schema.json";

  @Spec private CommandSpec command;

  @Parameters(
      arity = "0..1",
      paramLabel = "DIRECTORY",
      description = "The project's directory. Default: the current directory.")
  private File directory = new File(".");

  @Override
  public Integer call() {
    Stream.concat(FILES.stream(), Stream.of(SCHEMA))
        .map(name -> new File(directory, name))
        .filter(File::exists)
        .findFirst()
        .ifPresent(file -> {
          throw MortiseException.invalid(
              file + " exists, so nothing was written; specify an empty directory");
        });
    try {
      for (String name : FILES) {
        FileUtils.copyURLToFile(
            requireNonNull(InitCommand.class.getResource("project/" + name)),
            new File(directory, name));
      }
      FileUtils.write(
          new File(directory, SCHEMA),
          JsonSchema.of(Services.create().get(StageCatalog.class)),
          UTF_8);
    } catch (IOException e) {
      throw MortiseException.runFailed("cannot create the project: " + e.getMessage());
    }
    command
        .commandLine()
        .getOut()
        .printf(
            "Created a project. Try:%n  mortise run %s%n  mortise test %s%n",
            new File(directory, FILES.get(0)), directory)
        .flush();
    return 0;
  }
}
