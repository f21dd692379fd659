package dev.mortise.html;

import static java.util.Objects.requireNonNull;

import dev.mortise.report.StageReport;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jsoup.nodes.Element;

/** The pipeline's graph as SVG, from left to right. */
final class GraphRenderer {
  private static final int WIDTH = 170;
  private static final int HEIGHT = 46;
  private static final int HORIZONTAL_GAP = 44;
  private static final int VERTICAL_GAP = 14;
  private static final int MAX_NAME_LENGTH = 20;

  private record Cell(int column, int row) {
    int getLeft() {
      return 1 + column * (WIDTH + HORIZONTAL_GAP);
    }

    int getTop() {
      return 1 + row * (HEIGHT + VERTICAL_GAP);
    }
  }

  private GraphRenderer() {}

  /**
   * Assigns each stage the column after its inputs, and the first free row at or below its topmost
   * input.
   */
  private static Map<String, Cell> computeLayout(List<StageReport> stages) {
    Map<String, Integer> columns = new HashMap<>();
    stages.forEach(stage ->
        columns.put(
            stage.stage(),
            stage.inputs().stream()
                .mapToInt(input -> columns.getOrDefault(input, 0) + 1)
                .max()
                .orElse(0)));
    Map<String, Cell> cells = new HashMap<>();
    Set<Cell> occupied = new HashSet<>();
    for (StageReport stage : stages) {
      Cell cell =
          new Cell(
              requireNonNull(columns.get(stage.stage())),
              stage.inputs().stream()
                  .mapToInt(input -> requireNonNull(cells.get(input)).row())
                  .min()
                  .orElse(0));
      while (!occupied.add(cell)) {
        cell = new Cell(cell.column(), cell.row() + 1);
      }
      cells.put(stage.stage(), cell);
    }
    return cells;
  }

  static void render(Element parent, List<StageReport> stages) {
    Map<String, Cell> cells = computeLayout(stages);
    Element svg =
        parent
            .appendElement("div")
            .addClass("scroll")
            .appendElement("svg")
            .attr("role", "img")
            .attr("aria-label", "The stages and their inputs");
    setSize(
        svg,
        cells.values().stream().mapToInt(Cell::getLeft).max().orElse(0) + WIDTH + 1,
        cells.values().stream().mapToInt(Cell::getTop).max().orElse(0) + HEIGHT + 1);
    for (StageReport stage : stages) {
      Cell to = requireNonNull(cells.get(stage.stage()));
      for (String input : stage.inputs()) {
        Cell from = requireNonNull(cells.get(input));
        int start = from.getTop() + HEIGHT / 2;
        int end = to.getTop() + HEIGHT / 2;
        svg.appendElement("path")
            .attr(
                "d",
                String.format(
                    Locale.ROOT,
                    "M%d %dH%dc%d 0 %4$d %d %d %5$d",
                    from.getLeft() + WIDTH,
                    start,
                    to.getLeft() - HORIZONTAL_GAP,
                    HORIZONTAL_GAP / 2,
                    end - start,
                    HORIZONTAL_GAP));
      }
    }
    stages.forEach(stage -> appendNode(svg, stage, requireNonNull(cells.get(stage.stage()))));
  }

  private static void appendNode(Element svg, StageReport stage, Cell cell) {
    Element node =
        svg.appendElement("g")
            .addClass(stage.type().equals("join") ? "join-stage" : "")
            .attr("transform", "translate(" + cell.getLeft() + " " + cell.getTop() + ")");
    node.appendElement("title").text(stage.stage() + ", at " + stage.location());
    setSize(node.appendElement("rect").attr("rx", "6"), WIDTH, HEIGHT);
    node.appendElement("text")
        .attr("x", "10")
        .attr("y", "19")
        .addClass("name")
        .text(org.apache.commons.lang3.StringUtils.abbreviate(stage.stage(), MAX_NAME_LENGTH));
    node.appendElement("text")
        .attr("x", "10")
        .attr("y", "36")
        .text(
            stage.type()
                + (stage.rowCount() == null
                    ? ""
                    : ": " + Markup.formatNumber(stage.rowCount()) + " rows"));
  }

  private static void setSize(Element element, int width, int height) {
    element.attr("width", Integer.toString(width)).attr("height", Integer.toString(height));
  }
}
