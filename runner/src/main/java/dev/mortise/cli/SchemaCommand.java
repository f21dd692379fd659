package dev.mortise.cli;

import dev.mortise.graph.StageCatalog;
import dev.mortise.inject.Services;
import dev.mortise.yaml.JsonSchema;
import dev.mortise.yaml.StageReference;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "schema",
    description = "Prints the JSON Schema of pipeline files, plugins' stages included.")
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
final class SchemaCommand implements Runnable {
  @Spec private CommandSpec command;

  @Option(names = "--reference", description = "Print the stage reference, as Markdown, instead.")
  private boolean reference;

  @Override
  public void run() {
    StageCatalog catalog = Services.create().get(StageCatalog.class);
    command
        .commandLine()
        .getOut()
        .print(reference ? StageReference.of(catalog) : JsonSchema.of(catalog));
    command.commandLine().getOut().flush();
  }
}
