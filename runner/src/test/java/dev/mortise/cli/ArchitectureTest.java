package dev.mortise.cli;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.mortise.fixtures.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Enforces the package table of docs/architecture.md, which it reads. */
class ArchitectureTest {
  private static final String ROOT = "dev.mortise.";
  private static final int MAX_PACKAGE_LINES = 3_000;
  private static final Pattern TABLE_ROW =
      Pattern.compile("(?m)^\\|[^|]*\\| `([a-z.]+)` \\|[^|]+\\|([^|]*)\\|$");
  private static final Pattern PACKAGE_NAME = Pattern.compile("`([a-z.*]+)`");

  private static final JavaClasses MAIN =
      new ClassFileImporter()
          .importPackages("dev.mortise")
          .that(
              DescribedPredicate.describe(
                  "have a main source",
                  type ->
                      findSourceDirectory(type.getPackageName())
                          .anyMatch(directory ->
                              Files.exists(
                                  directory.resolve(
                                      type.getSourceCodeLocation().getSourceFileName())))));

  private static Stream<Path> findSourceDirectory(String packageName) {
    return Stream.of("core", "connectors", "pipelines", "runner")
        .map(module ->
            Shell.HOME.resolve(module + "/src/main/java/" + packageName.replace('.', '/')))
        .filter(Files::isDirectory);
  }

  private static Set<String> listPackages() {
    return MAIN.stream().map(JavaClass::getPackageName).collect(toSet());
  }

  /** Returns for each package the patterns of those that it may use. */
  private static Map<String, List<String>> readPackageTable() throws IOException {
    Map<String, List<String>> table = new HashMap<>();
    TABLE_ROW
        .matcher(Files.readString(Shell.HOME.resolve("docs/architecture.md")))
        .results()
        .forEach(row ->
            table.put(
                ROOT + row.group(1),
                Stream.concat(
                        Stream.of("spi", row.group(1)),
                        PACKAGE_NAME.matcher(row.group(2)).results().map(name -> name.group(1)))
                    .map(name -> ROOT + name.replace(".*", ".."))
                    .toList()));
    return table;
  }

  private static void restrictUse(List<String> used, String... users) {
    noClasses()
        .that()
        .resideOutsideOfPackages(users)
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(used.toArray(String[]::new))
        .check(MAIN);
  }

  @Test
  void usesOnlyThePackagesThatTheTableAllows() throws IOException {
    Map<String, List<String>> table = readPackageTable();

    assertThat(table.keySet()).containsExactlyInAnyOrderElementsOf(listPackages());
    table.forEach((name, allowed) ->
        noClasses()
            .that()
            .resideInAPackage(name)
            .should()
            .dependOnClassesThat(
                JavaClass.Predicates.resideInAPackage(ROOT + ".")
                    .and(
                        JavaClass.Predicates.resideOutsideOfPackages(
                            allowed.toArray(String[]::new))))
            .check(MAIN));
  }

  @Test
  void hasNoPackageCycle() {
    slices().matching(ROOT + "(**)").should().beFreeOfCycles().check(MAIN);
  }

  @Test
  void keepsEachPackageSmall() throws IOException {
    for (String name : listPackages()) {
      long lineCount = 0;
      try (Stream<Path> files = Files.list(findSourceDirectory(name).findFirst().orElseThrow())) {
        for (Path file : files.filter(Files::isRegularFile).toList()) {
          lineCount += Files.readAllLines(file).size();
        }
      }
      assertThat(lineCount).as("lines of %s", name).isLessThanOrEqualTo(MAX_PACKAGE_LINES);
    }
  }

  @Test
  void usesSparkInternalsOnlyInTheSparkPackages() {
    restrictUse(
        Stream.of("sql.catalyst", "sql.execution", "sql.classic", "sql.internal", "internal")
            .map("org.apache.spark.%s.."::formatted)
            .toList(),
        "dev.mortise.spark..");
  }

  @Test
  void usesGuiceOnlyForWiring() {
    restrictUse(List.of("com.google.inject..", "com.google.common.."), "dev.mortise.inject");
  }

  @Test
  void decidesJoinsWithoutSpark() {
    noClasses()
        .that()
        .resideInAPackage("dev.mortise.join")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("org.apache.spark..")
        .check(MAIN);
  }
}
