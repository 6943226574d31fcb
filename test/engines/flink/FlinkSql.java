import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.ObjectMapper;

/**
 * Flink as a filter of JSON lines. {"sql"} runs a statement to its end, {"stream"} starts a query
 * that goes on running, and {"take"} waits for that many of its changes. The arguments are
 * settings, as KEY=VALUE.
 */
public final class FlinkSql {
    private static final int PATIENCE = 60;

    private final TableEnvironment flink;
    private CloseableIterator<Row> stream;

    private FlinkSql(String[] settings) {
        Configuration configuration = new Configuration();
        for (String setting : settings) {
            String[] parts = setting.split("=", 2);
            configuration.setString(parts[0], parts[1]);
        }
        flink = TableEnvironment.create(configuration);
    }

    public static void main(String[] arguments) throws IOException {
        PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        System.setOut(System.err);
        FlinkSql session = new FlinkSql(arguments);
        ObjectMapper json = new ObjectMapper();
        BufferedReader requests =
                new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = requests.readLine()) != null; ) {
            Map<String, Object> reply;
            try {
                reply = Map.of("result", session.execute(json.readTree(line)));
            } catch (Exception | LinkageError e) {
                e.printStackTrace();
                reply = Map.of("error", e.toString());
            }
            replies.println(json.writeValueAsString(reply));
        }
        System.exit(0);
    }

    private List<Object> execute(JsonNode request) throws Exception {
        List<Object> changes = new ArrayList<>();
        if (request.has("sql")) {
            TableResult result = flink.executeSql(request.get("sql").asText());
            result.await();
        } else if (request.has("stream")) {
            if (stream != null) {
                stream.close();
            }
            stream = flink.executeSql(request.get("stream").asText()).collect();
        }
        while (changes.size() < request.path("take").asInt()) {
            Row row = CompletableFuture.supplyAsync(stream::next).get(PATIENCE, TimeUnit.SECONDS);
            Object[] values = IntStream.range(0, row.getArity()).mapToObj(row::getField).toArray();
            changes.add(List.of(row.getKind().shortString(), values));
        }
        return changes;
    }
}
