package dev.mortise.connectors.text;

import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.TableScan;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** The malformed records of a text source: its output {@code rejected}. */
final class RejectedRelation extends BaseRelation implements TableScan {
  static final StructType SCHEMA =
      new StructType()
          .add("file", DataTypes.StringType)
          .add("line", DataTypes.LongType)
          .add("text", DataTypes.StringType)
          .add("reason", DataTypes.StringType);

  private final SparkSession spark;
  private final TextScan scan;

  RejectedRelation(SparkSession spark, TextScan scan) {
    this.spark = spark;
    this.scan = scan;
  }

  @Override
  public SQLContext sqlContext() {
    return spark.sqlContext();
  }

  @Override
  public StructType schema() {
    return SCHEMA;
  }

  @Override
  public RDD<Row> buildScan() {
    return scan.scanRejected().rdd();
  }
}
