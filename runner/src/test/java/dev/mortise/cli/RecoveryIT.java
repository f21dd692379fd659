package dev.mortise.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.Postgres;
import dev.mortise.fixtures.Servers;
import dev.mortise.fixtures.Shell;
import dev.mortise.fixtures.Shell.Exit;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Reruns after bin/mortise has halted at a fixed step of its commit. */
class RecoveryIT {
  @TempDir Path directory;

  @Test
  void appendsRowsOnceAfterHaltBetweenFileRenames() throws Exception {
    Servers.requireSlowTests();
    Files.writeString(
        directory.resolve("job.yaml"),
        """
        stages:
          numbers: {type: sql, query: "SELECT id, uuid() AS filler FROM range(0, 400, 1, 4)"}
          publish: {type: write-parquet, input: numbers, path: disk/out, mode: append}
        """);
    Path outputDirectory = Files.createDirectories(directory.resolve("disk/out"));
    String countQuery = "SELECT count(*) FROM " + Oracle.scanParquet(outputDirectory);
    Shell shell = new Shell(directory);

    Exit halted =
        shell.run(
            "env",
            "MORTISE_PLUGINS=" + Shell.HOME.resolve("runner/target/test-classes"),
            Shell.MORTISE,
            "run",
            "job.yaml",
            "--conf=spark.hadoop.fs.file.impl=" + HaltingFileSystem.class.getName(),
            "--conf=spark.hadoop.fs.file.impl.disable.cache=true");
    assertThat(halted.code()).as(halted.err()).isEqualTo(137);
    assertThat(Oracle.queryRows(countQuery)).containsExactly("100");

    shell.run(Shell.MORTISE, "run", "job.yaml").assertSucceeded();
    assertThat(Oracle.queryRows(countQuery)).containsExactly("400");
    assertThat(outputDirectory.getParent().toFile().list()).containsExactly("out");
  }

  @Test
  void customerHistoryExampleRecoversFromHaltInCommit() throws Exception {
    Postgres.start();
    Path example = Shell.HOME.resolve("pipelines/examples/customer-history");
    Path pipeline = example.resolve("pipeline.yaml");
    Files.writeString(
        directory.resolve("halting.yaml"),
        "include: %s\nstages:\n  last: {type: fail-on-publish, input: masked, halt: true}\n"
            .formatted(pipeline));
    List<Object> mortise =
        List.of(
            "env",
            "PGPASSWORD=" + Postgres.PASSWORD,
            "MORTISE_PLUGINS=%s:%s"
                .formatted(ExamplePlugin.compileJar(directory), Shell.TEST_STAGES),
            Shell.MORTISE);
    String urlParameter = "-purl=" + Postgres.getUrl();
    Shell shell = new Shell(directory);

    assertThat(shell.run(mortise, "test", example).out()).contains("2 passed, 0 failed");
    Postgres.execute(
        """
        CREATE TABLE customers (id int PRIMARY KEY, email text, city text, updated_at timestamptz);
        INSERT INTO customers VALUES (1, 'first@example.com', 'Bern', '2025-03-01 12:00Z'), (2, 'second@example.com', 'Riga', '2025-03-01 12:00Z')
        """);
    shell.run(mortise, "run", pipeline, urlParameter).assertSucceeded();
    Postgres.execute(
        """
        UPDATE customers SET city = 'Oslo', updated_at = '2025-03-02 12:00Z' WHERE id = 1;
        INSERT INTO customers VALUES (3, 'late@example.com', 'Graz', '2025-03-01 11:30Z')
        """);
    Exit halted = shell.run(mortise, "run", "halting.yaml", urlParameter);
    assertThat(halted.code()).as(halted.err()).isEqualTo(137);
    shell.run(mortise, "run", pipeline, urlParameter).assertSucceeded();

    assertThat(
            Oracle.queryRows(
                "SELECT id, email, city, day(valid_from), day(valid_to), is_current FROM "
                    + Oracle.scanParquet(directory.resolve("target/customer-history/history"))))
        .containsExactly(
            "1|f***@example.com|Bern|1|2|false",
            "1|f***@example.com|Oslo|2|NULL|true",
            "2|s***@example.com|Riga|1|NULL|true",
            "3|l***@example.com|Graz|1|NULL|true");
    assertThat(Postgres.execute("SELECT id, city FROM current_customers"))
        .containsExactly("1|Oslo", "2|Riga", "3|Graz");
  }
}
