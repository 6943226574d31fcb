import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;

import com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Spark as a filter: for each line {"sql"}, a line with the rows as JSON objects, or the error. */
public final class SparkSql {
    public static void main(String[] arguments) throws IOException {
        PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        System.setOut(System.err);
        SparkSession spark = SparkSession.builder().getOrCreate();
        ObjectMapper json = new ObjectMapper();
        BufferedReader requests =
                new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = requests.readLine()) != null; ) {
            Map<String, Object> reply;
            try {
                List<Row> rows = spark.sql(json.readTree(line).get("sql").asText()).collectAsList();
                reply = Map.of("result", rows.stream().map(Row::json).toList());
            } catch (Exception | LinkageError | AssertionError e) {
                e.printStackTrace();
                reply = Map.of("error", e.toString());
            }
            replies.println(json.writeValueAsString(reply));
        }
        System.exit(0);
    }
}
