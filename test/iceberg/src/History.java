import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.*;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.*;
import org.apache.iceberg.data.*;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.*;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.io.*;
import org.apache.iceberg.types.*;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.ContentFileUtil;

/** Executes requests, one JSON object a line, on Hadoop tables with Iceberg's own library. */
public class History {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final HadoopTables TABLES = new HadoopTables(configuration());

    private final Table table;
    private final JsonNode request;

    private History(Table table, JsonNode request) {
        this.table = table;
        this.request = request;
    }

    /** Without checksum files, which no other writer keeps up to date. */
    private static Configuration configuration() {
        Configuration configuration = new Configuration();
        configuration.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem");
        configuration.set("fs.permissions.umask-mode", "000");
        return configuration;
    }

    public static void main(String[] arguments) throws IOException {
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            JsonNode request = JSON.readTree(line);
            String location = request.get("location").asText();
            if (request.has("schema")) {
                Schema schema = SchemaParser.fromJson(request.get("schema"));
                Map<String, String> properties = new HashMap<>();
                request.get("properties").properties().forEach(p -> properties.put(p.getKey(), p.getValue().asText()));
                TABLES.create(schema, PartitionSpec.unpartitioned(), properties, location);
            }
            System.out.write(JSON.writeValueAsBytes(new History(TABLES.load(location), request).run()));
            System.out.println();
        }
    }

    private Object run() throws IOException {
        switch (request.get("action").asText()) {
            case "create" -> {}
            case "partition" -> partition();
            case "change" -> change();
            case "alter" -> alter();
            case "rewrite_manifests" -> table.rewriteManifests().clusterBy(file -> 0).commit();
            case "read" -> {
                return read();
            }
            default -> throw new IllegalArgumentException(request.toString());
        }
        table.refresh();
        return table.currentSnapshot() == null ? null : table.currentSnapshot().snapshotId();
    }

    private void partition() {
        UpdatePartitionSpec removal = table.updateSpec();
        table.spec().fields().forEach(field -> removal.removeField(field.name()));
        removal.commit();
        UpdatePartitionSpec update = table.updateSpec();
        for (var field : request.get("spec").properties()) {
            var transform = org.apache.iceberg.transforms.Transforms.fromString(field.getValue().asText());
            update.addField("p" + UUID.randomUUID().toString().substring(0, 8), Expressions.transform(field.getKey(), transform));
        }
        update.commit();
    }

    private void alter() {
        UpdateSchema update = table.updateSchema();
        request.path("drop").forEach(name -> update.deleteColumn(name.asText()));
        request.path("rename").properties().forEach(p -> update.renameColumn(p.getKey(), p.getValue().asText()));
        request.path("promote").properties().forEach(p -> update.updateColumn(p.getKey(), Types.fromPrimitiveString(p.getValue().asText())));
        request.path("add_long").properties().forEach(p -> update.addColumn(p.getKey(), Types.LongType.get(), Expressions.lit(p.getValue().asLong())));
        update.commit();
    }

    private FileFormat format() {
        return FileFormat.fromString(request.path("format").asText("parquet"));
    }

    private OutputFileFactory files(FileFormat format) {
        return OutputFileFactory.builderFor(table, 0, 0).format(format).build();
    }

    private GenericAppenderFactory writers(PartitionSpec spec, Schema key) {
        int[] ids = key == null ? null : key.columns().stream().mapToInt(Types.NestedField::fieldId).toArray();
        return new GenericAppenderFactory(table, table.schema(), spec, table.properties(), ids, key, null);
    }

    private Map<PartitionKey, List<Record>> byPartition(JsonNode rows) {
        Map<PartitionKey, List<Record>> partitions = new LinkedHashMap<>();
        for (JsonNode row : rows) {
            Record record = (Record) fromJson(table.schema().asStruct(), row);
            PartitionKey key = new PartitionKey(table.spec(), table.schema());
            key.partition(new InternalRecordWrapper(table.schema().asStruct()).wrap(record));
            partitions.computeIfAbsent(key, k -> new ArrayList<>()).add(record);
        }
        return partitions;
    }

    /** One snapshot, with any of: new rows, equality deletes, and deletes of every nth position. */
    private void change() throws IOException {
        RowDelta delta = table.newRowDelta();
        List<DataFile> targets = new ArrayList<>();
        for (var partition : byPartition(request.path("rows")).entrySet()) {
            DataWriter<Record> writer = writers(table.spec(), null).newDataWriter(files(format()).newOutputFile(), format(), partition.getKey());
            partition.getValue().forEach(writer::write);
            writer.close();
            delta.addRows(writer.toDataFile());
            targets.add(writer.toDataFile());
        }
        for (var partition : byPartition(request.path("deleted_rows")).entrySet()) {
            Schema key = table.schema().select(JSON.convertValue(request.get("key"), String[].class));
            var writer = writers(table.spec(), key).newEqDeleteWriter(files(format()).newOutputFile(), format(), partition.getKey());
            for (Record row : partition.getValue()) {
                Record projected = GenericRecord.create(key);
                key.columns().forEach(c -> projected.setField(c.name(), row.getField(c.name())));
                writer.write(projected);
            }
            writer.close();
            delta.addDeletes(writer.toDeleteFile());
        }
        if (request.has("every")) {
            deletePositions(delta, targets, request.get("every").asInt());
        }
        if (table.currentSnapshot() != null) {
            delta.validateFromSnapshot(table.currentSnapshot().snapshotId());
        }
        delta.commit();
    }

    private void deletePositions(RowDelta delta, List<DataFile> targets, int every) throws IOException {
        for (FileScanTask task : table.newScan().planFiles()) {
            targets.add(task.file());
            task.deletes().stream().filter(ContentFileUtil::isDV).forEach(delta::removeDeletes);
        }
        targets.sort(Comparator.comparing(DataFile::location));
        if (TableUtil.formatVersion(table) >= 3) {
            DVFileWriter writer = new BaseDVFileWriter(files(FileFormat.PUFFIN), path -> null);
            for (DataFile file : targets) {
                for (long position = 0; position < file.recordCount(); position += every) {
                    writer.delete(file.location(), position, table.specs().get(file.specId()), file.partition());
                }
            }
            writer.close();
            writer.result().deleteFiles().forEach(delta::addDeletes);
            return;
        }
        Map<String, List<DataFile>> partitions = new TreeMap<>();
        for (DataFile file : targets) {
            String path = file.specId() + table.specs().get(file.specId()).partitionToPath(file.partition());
            partitions.computeIfAbsent(path, k -> new ArrayList<>()).add(file);
        }
        for (List<DataFile> members : partitions.values()) {
            DataFile first = members.get(0);
            PositionDeleteWriter<Record> writer = writers(table.specs().get(first.specId()), null).newPosDeleteWriter(files(format()).newOutputFile(), format(), first.partition());
            for (DataFile file : members) {
                for (long position = 0; position < file.recordCount(); position += every) {
                    writer.write(PositionDelete.<Record>create().set(file.location(), position));
                }
            }
            writer.close();
            delta.addDeletes(writer.toDeleteFile());
        }
    }

    private ArrayNode read() throws IOException {
        IcebergGenerics.ScanBuilder scan = IcebergGenerics.read(table);
        if (request.has("snapshot")) {
            scan = scan.useSnapshot(request.get("snapshot").asLong());
        }
        ArrayNode rows = JSON.createArrayNode();
        try (CloseableIterable<Record> records = scan.build()) {
            for (Record record : records) {
                ObjectNode row = rows.addObject();
                table.schema().columns().forEach(f -> row.put(f.name(), toText(record.getField(f.name()))));
            }
        }
        return rows;
    }

    /** As PostgreSQL reads it; a nested value as JSON. */
    private static String toText(Object value) {
        if (value instanceof ByteBuffer bytes) {
            return "\\x" + HexFormat.of().formatHex(ByteBuffers.toByteArray(bytes));
        }
        if (value instanceof Record || value instanceof List || value instanceof Map) {
            return JSON.valueToTree(plain(value)).toString();
        }
        return value == null ? null : value.toString();
    }

    private static Object plain(Object value) {
        Map<String, Object> members = new HashMap<>();
        if (value instanceof Record record) {
            record.struct().fields().forEach(f -> members.put(f.name(), plain(record.getField(f.name()))));
        } else if (value instanceof Map<?, ?> map) {
            map.forEach((key, item) -> members.put(key.toString(), plain(item)));
        } else {
            return value instanceof List<?> list ? list.stream().map(History::plain).toList() : value;
        }
        return members;
    }

    private static Object fromJson(Type type, JsonNode json) {
        if (json == null || json.isNull()) {
            return null;
        }
        String text = json.asText();
        return switch (type.typeId()) {
            case BOOLEAN -> json.asBoolean();
            case INTEGER -> json.asInt();
            case LONG -> json.asLong();
            case FLOAT -> Float.parseFloat(text);
            case DOUBLE -> Double.parseDouble(text);
            case DECIMAL -> new BigDecimal(text).setScale(((Types.DecimalType) type).scale());
            case BINARY -> ByteBuffer.wrap(HexFormat.of().parseHex(text));
            case UUID -> UUID.fromString(text);
            case DATE -> LocalDate.parse(text);
            case TIME -> LocalTime.parse(text);
            case TIMESTAMP -> text.contains("+") ? OffsetDateTime.parse(text) : LocalDateTime.parse(text);
            case STRUCT -> {
                Record record = GenericRecord.create(type.asStructType());
                type.asStructType().fields().forEach(f -> record.setField(f.name(), fromJson(f.type(), json.get(f.name()))));
                yield record;
            }
            case LIST -> json.valueStream().map(item -> fromJson(type.asListType().elementType(), item)).toList();
            case MAP -> {
                Map<Object, Object> map = new HashMap<>();
                json.properties().forEach(p -> map.put(Integer.valueOf(p.getKey()), fromJson(type.asMapType().valueType(), p.getValue())));
                yield map;
            }
            default -> text;
        };
    }
}
