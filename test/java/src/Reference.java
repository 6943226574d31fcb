import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.consumer.Consumer;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.options.Options;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.reader.RecordReader;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.table.source.Split;
import org.apache.paimon.table.source.StreamTableScan;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeJsonParser;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.JsonSerdeUtil;
import org.apache.paimon.utils.RoaringBitmap32;
import org.apache.paimon.utils.RoaringBitmap64;

/**
 * Paimon's Java implementation as a filter: a JSON request on each line of input, a JSON reply on
 * each line of output. What to write and what to compare is decided in test/differential.
 *
 * <p>It is compiled against the newest release and also run on older ones, so what only the newest
 * has must stay on paths that the older ones are not asked to take.
 */
public final class Reference {
    static final ObjectMapper JSON = new ObjectMapper();

    private final JsonNode request;
    private final Catalog catalog;
    private final Identifier name;

    private Reference(JsonNode request, Catalog catalog) {
        this.request = request;
        this.catalog = catalog;
        this.name = Identifier.create("db", text("table"));
    }

    public static void main(String[] arguments) throws IOException {
        PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        System.setOut(System.err);
        BufferedReader requests =
                new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = requests.readLine()) != null; ) {
            replies.println(JSON.writeValueAsString(reply(JSON.readTree(line))));
        }
        System.exit(0);
    }

    private static Map<String, Object> reply(JsonNode request) {
        Options options = new Options();
        options.set("warehouse", request.get("warehouse").asText());
        options.set("cache-enabled", "false");
        request.path("catalog").fields().forEachRemaining(
                option -> options.set(option.getKey(), option.getValue().asText()));
        Map<String, Object> reply = new HashMap<>();
        Duration start = cpuTime();
        try (Catalog catalog = CatalogFactory.createCatalog(CatalogContext.create(options))) {
            reply.put("result", new Reference(request, catalog).execute());
        } catch (Exception | LinkageError e) {
            StringWriter trace = new StringWriter();
            e.printStackTrace(new PrintWriter(trace));
            reply.put("error", trace.toString());
        }
        reply.put("cpu_seconds", cpuTime().minus(start).toMillis() / 1e3);
        return reply;
    }

    /** Of all threads, so that compaction and garbage collection count. */
    private static Duration cpuTime() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
    }

    private Object execute() throws Exception {
        switch (text("op")) {
            case "read" -> {
                return read(catalog.getTable(name).copy(options()));
            }
            case "find" -> {
                return find();
            }
            case "fields" -> {
                return fields(table().rowType());
            }
            case "files" -> {
                return new Commits(table()).files();
            }
            case "bitmap" -> {
                return bitmap();
            }
            case "stream" -> {
                return stream(request.get("first").asLong());
            }
            case "hash_index" -> {
                return new References(table()).hashIndex();
            }
            case "references" -> {
                return new References(table()).byVersion();
            }
            case "expire" -> {
                return new Expiry(table(), request).snapshots();
            }
            case "expire_tags" -> {
                return new Expiry(table(), request).tags();
            }
            case "expire_partitions" -> {
                return new Expiry(table(), request).partitions();
            }
            case "remove_orphans" -> {
                return new Expiry(table(), request).orphans();
            }
            case "create" -> create();
            case "alter" -> catalog.alterTable(name, change(), false);
            case "write" -> new Commits(table()).write(request);
            case "checkpoint" -> RunningWriter.of(table()).checkpoint(request.get("rows"));
            case "compact" -> new Commits(table()).compact(request.get("full").asBoolean());
            case "delete" -> new Commits(table()).delete(request.get("positions"));
            case "tag" -> tag();
            case "branch" -> branch();
            case "consumer" -> consumer();
            case "load" -> new Commits(table()).load(source());
            case "truncate" -> new Commits(table()).truncate(request.path("partitions"));
            case "drop_tag" -> table().deleteTag(text("name"));
            case "drop_branch" -> table().deleteBranch(text("name"));
            case "fast_forward" -> table().fastForward(text("name"));
            case "rollback" -> rollback();
            default -> throw new IllegalArgumentException(text("op"));
        }
        return null;
    }

    private String text(String key) {
        return request.path(key).textValue();
    }

    private Map<String, String> options() {
        return stringMap(request.path("options"));
    }

    static Map<String, String> stringMap(JsonNode object) {
        Map<String, String> map = new HashMap<>();
        object.fieldNames().forEachRemaining(key -> map.put(key, object.get(key).asText()));
        return map;
    }

    static List<String> strings(JsonNode array) {
        List<String> list = new ArrayList<>();
        array.forEach(element -> list.add(element.asText()));
        return list;
    }

    /** The table, with the request's options in force for this request only. */
    private FileStoreTable table() throws Exception {
        FileStoreTable table = (FileStoreTable) catalog.getTable(name);
        if (options().isEmpty()) {
            return table;
        }
        Map<String, String> merged = new HashMap<>(table.options());
        merged.putAll(options());
        return table.copy(table.schema().copy(merged));
    }

    private void create() throws Exception {
        Schema.Builder schema =
                Schema.newBuilder()
                        .primaryKey(strings(request.get("primary_key")))
                        .partitionKeys(strings(request.get("partitioned_by")))
                        .options(options())
                        .comment(text("comment"));
        for (JsonNode field : request.get("fields")) {
            schema.column(field.get("name").asText(), typeOf(field));
        }
        catalog.createDatabase(name.getDatabaseName(), true);
        catalog.createTable(name, schema.build(), false);
    }

    private static DataType typeOf(JsonNode node) {
        return DataTypeJsonParser.parseDataType(node.get("type"));
    }

    private SchemaChange change() {
        String[] path = strings(request.path("path")).toArray(new String[0]);
        return switch (text("change")) {
            case "add" -> SchemaChange.addColumn(path, typeOf(request), null, null);
            case "drop" -> SchemaChange.dropColumn(path);
            case "rename" -> SchemaChange.renameColumn(path, text("to"));
            case "retype" -> SchemaChange.updateColumnType(path, typeOf(request), true);
            case "first" -> SchemaChange.updateColumnPosition(SchemaChange.Move.first(path[0]));
            case "default" -> SchemaChange.updateColumnDefaultValue(path, text("to"));
            case "option" -> SchemaChange.setOption(text("key"), text("to"));
            case "reset" -> SchemaChange.removeOption(text("key"));
            case "comment" -> SchemaChange.updateColumnComment(path, text("to"));
            case "nullable" ->
                    SchemaChange.updateColumnNullability(path, request.get("to").asBoolean());
            case "rest" -> JsonSerdeUtil.fromJson(text("action"), SchemaChange.class);
            default -> throw new IllegalArgumentException(text("change"));
        };
    }

    private void tag() throws Exception {
        JsonNode hours = request.path("hours");
        Duration retained = hours.isNumber() ? Duration.ofHours(hours.asLong()) : null;
        if (request.hasNonNull("snapshot")) {
            table().createTag(text("name"), request.get("snapshot").asLong(), retained);
        } else {
            table().createTag(text("name"), retained);
        }
    }

    private void branch() throws Exception {
        if (text("tag") == null) {
            table().createBranch(text("name"));
        } else {
            table().createBranch(text("name"), text("tag"));
        }
    }

    private void consumer() throws Exception {
        if (request.hasNonNull("snapshot")) {
            Consumer position = new Consumer(request.get("snapshot").asLong());
            table().consumerManager().resetConsumer(text("name"), position);
        } else {
            table().consumerManager().deleteConsumer(text("name"));
        }
    }

    private void rollback() throws Exception {
        if (text("tag") == null) {
            table().rollbackTo(request.get("snapshot").asLong());
        } else {
            table().rollbackTo(text("tag"));
        }
    }

    private Table source() {
        return FileStoreTableFactory.create(LocalFileIO.create(), new Path(text("source")));
    }

    /** What a streaming reader gets from each snapshot, starting at the first: kinds and rows. */
    private Map<Long, List<Object>> stream(long first) throws Exception {
        Table table = table();
        ReadBuilder builder = table.newReadBuilder();
        StreamTableScan scan = builder.newStreamScan();
        scan.restore(first);
        Map<Long, List<Object>> snapshots = new TreeMap<>();
        for (List<Split> splits; !(splits = scan.plan().splits()).isEmpty(); ) {
            List<Object> changes = new ArrayList<>();
            try (RecordReader<InternalRow> reader = builder.newRead().createReader(splits)) {
                reader.forEachRemaining(
                        row -> {
                            String kind = row.getRowKind().shortString();
                            changes.add(List.of(kind, Values.toJson(row, table.rowType())));
                        });
            }
            snapshots.put(scan.checkpoint() - 1, changes);
        }
        return snapshots;
    }

    /** A value for the rbm32 and rbm64 aggregate functions. */
    private String bitmap() throws IOException {
        RoaringBitmap32 narrow = new RoaringBitmap32();
        RoaringBitmap64 wide = new RoaringBitmap64();
        for (JsonNode member : request.get("members")) {
            narrow.add(member.asInt());
            wide.add(member.asLong());
        }
        boolean isWide = request.get("bits").asInt() == 64;
        return HexFormat.of().formatHex(isWide ? wide.serialize() : narrow.serialize());
    }

    private static JsonNode fields(RowType type) throws IOException {
        return JSON.readTree(JsonSerdeUtil.toFlatJson(type.getFields()));
    }

    /** For each pair of a column and a value, the rows that survive skipping by that equality. */
    private List<Object> find() throws Exception {
        Table table = table();
        RowType type = table.rowType();
        List<Object> results = new ArrayList<>();
        for (JsonNode probe : request.get("probes")) {
            int column = probe.get(0).asInt();
            Object value = Values.fromJson(probe.get(1), type.getTypeAt(column));
            PredicateBuilder is = new PredicateBuilder(type);
            ReadBuilder builder =
                    table.newReadBuilder()
                            .withFilter(value == null ? is.isNull(column) : is.equal(column, value));
            results.add(rows(builder, type));
        }
        return results;
    }

    private static Map<String, Object> read(Table table) throws IOException {
        RowType type = table.rowType();
        return Map.of("fields", fields(type), "rows", rows(table.newReadBuilder(), type));
    }

    private static List<Object> rows(ReadBuilder builder, RowType type) throws IOException {
        List<Object> rows = new ArrayList<>();
        try (RecordReader<InternalRow> reader =
                builder.newRead().createReader(builder.newScan().plan())) {
            reader.forEachRemaining(row -> rows.add(Values.toJson(row, type)));
        }
        return rows;
    }
}
