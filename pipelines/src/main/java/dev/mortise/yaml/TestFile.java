package dev.mortise.yaml;

import dev.mortise.graph.ValidationErrors;
import dev.mortise.spi.Data;
import dev.mortise.spi.Option;
import dev.mortise.spi.OptionException;
import dev.mortise.transform.ValuesStage;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.yaml.snakeyaml.nodes.Node;

/** A file of unit tests for one pipeline. */
public record TestFile(
    @Option(doc = "The pipeline file, relative to this one.") String pipeline,
    @Option(doc = "The pipeline's profile.") Optional<String> profile,
    @Option(doc = "Parameters for every test.") Map<String, String> params,
    @Option(doc = "The tests, by name.") Map<String, Case> tests) {

  /** One test. */
  public record Case(
      @Option(doc = "Parameters for this test.") Map<String, String> params,
      @Option(doc = "The run's time, such as 2025-03-24T06:00:00Z.") Optional<Instant> now,
      @Option(doc = "Rows that replace stages' outputs.") Map<String, ValuesStage.Options> given,
      @Option(
              doc =
                  "The rows that stages must produce, in any order. Only the columns that they name"
                      + " are compared.")
          Map<String, List<Data>> expect,
      @Option(doc = "A part of the message with which the run must fail.") Optional<String> fails) {
    public Case {
      if (expect.isEmpty() == fails.isEmpty()) {
        throw new OptionException("", "a test needs either 'expect' or 'fails'");
      }
    }
  }

  public TestFile {
    if (tests.isEmpty()) {
      throw new OptionException("tests", "'tests' must hold at least one test");
    }
  }

  /**
   * Reads a test file. The pipeline path in the result is resolved for {@link Environment#open}.
   */
  public static TestFile load(String name, Environment environment) {
    ValidationErrors problems = new ValidationErrors();
    YamlFile file = new YamlFile(name, environment, problems);
    Node root = file.parseMain();
    Namespace namespace =
        new Namespace(
            Map.of(),
            new Parameters(
                file, file.resolvePath("."), environment.now(), Optional.of(ZoneOffset.UTC)));
    Optional<Record> bound =
        new OptionBinder(file, namespace, "the test file")
            .bind(TestFile.class, List.of(file.readEntries(root, "the test file")), root);
    problems.throwIfAny();
    TestFile tests = (TestFile) bound.orElseThrow();
    return new TestFile(file.resolvePath(tests.pipeline), tests.profile, tests.params, tests.tests);
  }
}
