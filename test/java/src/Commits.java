import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

import org.apache.paimon.append.AppendCompactTask;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.deletionvectors.Bitmap64DeletionVector;
import org.apache.paimon.deletionvectors.BitmapDeletionVector;
import org.apache.paimon.deletionvectors.DeletionVector;
import org.apache.paimon.deletionvectors.append.BaseAppendDeleteFileMaintainer;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.index.IndexFileHandler;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.manifest.FileKind;
import org.apache.paimon.manifest.IndexManifestEntry;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.operation.BaseAppendFileStoreWrite;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.apache.paimon.table.sink.TableWrite;
import org.apache.paimon.table.sink.TableWriteImpl;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataTypeJsonParser;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.CloseableIterator;

/** The requests that commit to a table, each done as a Flink or Spark batch job would do it. */
final class Commits {
    static final String USER = "reference";

    private record Bucket(BinaryRow partition, int number) {}

    private final FileStoreTable table;

    Commits(FileStoreTable table) {
        this.table = table;
    }

    /** Rows are {kind, values, bucket}; without a bucket, Paimon's assigners choose one. */
    void write(JsonNode request) throws Exception {
        boolean overwrite = request.has("overwrite");
        RowType type = table.rowType();
        List<CommitMessage> messages;
        try (IOManager spill = spill();
                TableWriteImpl<?> write = table.newWrite(USER).withIOManager(spill)) {
            write.withIgnorePreviousFiles(overwrite);
            if (request.has("fields")) {
                List<DataField> fields = new ArrayList<>();
                for (JsonNode field : request.get("fields")) {
                    fields.add(DataTypeJsonParser.parseDataField(field));
                }
                type = new RowType(fields);
                ((TableWrite) write).withWriteType(type);
            }
            JsonNode records = request.get("rows");
            if (records.path(0).has("bucket")) {
                for (JsonNode record : records) {
                    write.write(rowOf(record, type), record.get("bucket").asInt());
                }
            } else {
                try (BucketAssigning sink = BucketAssigning.of(table, write, spill, overwrite)) {
                    for (JsonNode record : records) {
                        sink.write(rowOf(record, type));
                    }
                }
            }
            messages = write.prepareCommit();
        }
        if (request.has("first_row_id")) {
            placeAt(messages, request.get("first_row_id").asLong());
        }
        commit(messages, overwrite ? Reference.stringMap(request.get("overwrite")) : null);
    }

    static GenericRow rowOf(JsonNode record, RowType type) {
        GenericRow row = (GenericRow) Values.fromJson(record.get("values"), type);
        row.setRowKind(RowKind.fromShortString(record.get("kind").asText()));
        return row;
    }

    /** INSERT INTO ... SELECT from another table with the same columns. */
    void load(Table source) throws Exception {
        List<CommitMessage> messages;
        ReadBuilder reading = source.newReadBuilder();
        try (IOManager spill = spill();
                TableWriteImpl<?> write = table.newWrite(USER).withIOManager(spill);
                BucketAssigning sink = BucketAssigning.of(table, write, spill, false);
                CloseableIterator<InternalRow> rows =
                        reading.newRead()
                                .createReader(reading.newScan().plan())
                                .toCloseableIterator()) {
            while (rows.hasNext()) {
                sink.write(rows.next());
            }
            messages = write.prepareCommit();
        }
        commit(messages, null);
    }

    /** Empties the partitions, or the table if there are none. */
    void truncate(JsonNode partitions) throws Exception {
        List<Map<String, String>> names = new ArrayList<>();
        partitions.forEach(partition -> names.add(Reference.stringMap(partition)));
        try (TableCommitImpl commit = table.newCommit(USER)) {
            if (names.isEmpty()) {
                commit.truncateTable();
            } else {
                commit.truncatePartitions(names);
            }
        }
    }

    /** Makes the new file a slice of columns for rows that exist: data evolution's update. */
    private static void placeAt(List<CommitMessage> messages, long firstRowId) {
        for (CommitMessage message : messages) {
            List<DataFileMeta> files = ((CommitMessageImpl) message).newFilesIncrement().newFiles();
            files.replaceAll(file -> file.assignFirstRowId(firstRowId));
        }
    }

    void compact(boolean full) throws Exception {
        if (table.bucketMode() == BucketMode.POSTPONE_MODE) {
            PostponedCompaction.run(table, full);
        } else {
            compact(full, partition -> true);
        }
    }

    void compact(boolean full, Predicate<BinaryRow> partitions) throws Exception {
        List<CommitMessage> messages = new ArrayList<>();
        try (IOManager spill = spill();
                TableWriteImpl<?> write = table.newWrite(USER).withIOManager(spill)) {
            for (Map.Entry<Bucket, List<DataFileMeta>> entry : liveFiles().entrySet()) {
                Bucket bucket = entry.getKey();
                if (!partitions.test(bucket.partition())) {
                    continue;
                }
                if (table.bucketMode() != BucketMode.BUCKET_UNAWARE) {
                    write.compact(bucket.partition(), bucket.number(), full);
                } else if (entry.getValue().size() > 1) {
                    List<DataFileMeta> files = entry.getValue();
                    AppendCompactTask task =
                            new AppendCompactTask(
                                    bucket.partition(), full ? files : files.subList(0, 2));
                    var fileWrite = (BaseAppendFileStoreWrite) write.getWrite();
                    messages.add(task.doCompact(table, fileWrite));
                }
            }
            messages.addAll(write.prepareCommit());
        }
        commit(messages, null);
    }

    /** Adds to an append table's deletion vectors; positions are keyed by data file name. */
    void delete(JsonNode positions) throws Exception {
        List<CommitMessage> messages = new ArrayList<>();
        for (Map.Entry<Bucket, List<DataFileMeta>> entry : liveFiles().entrySet()) {
            Bucket bucket = entry.getKey();
            BaseAppendDeleteFileMaintainer maintainer = deletionsOf(bucket);
            for (DataFileMeta file : entry.getValue()) {
                if (positions.has(file.fileName())) {
                    DeletionVector vector = vectorOf(positions.get(file.fileName()));
                    maintainer.notifyNewDeletionVector(file.fileName(), vector);
                }
            }
            DataIncrement increment =
                    new DataIncrement(
                            List.of(), List.of(), List.of(), new ArrayList<>(), new ArrayList<>());
            for (IndexManifestEntry index : maintainer.persist()) {
                boolean added = index.kind() == FileKind.ADD;
                (added ? increment.newIndexFiles() : increment.deletedIndexFiles())
                        .add(index.indexFile());
            }
            messages.add(
                    new CommitMessageImpl(
                            bucket.partition(),
                            bucket.number(),
                            table.coreOptions().bucket(),
                            increment,
                            CompactIncrement.emptyIncrement()));
        }
        commit(messages, null);
    }

    private BaseAppendDeleteFileMaintainer deletionsOf(Bucket bucket) {
        IndexFileHandler handler = table.store().newIndexFileHandler();
        var snapshot = table.snapshotManager().latestSnapshot();
        return table.bucketMode() == BucketMode.BUCKET_UNAWARE
                ? BaseAppendDeleteFileMaintainer.forUnawareAppend(
                        handler, snapshot, bucket.partition())
                : BaseAppendDeleteFileMaintainer.forBucketedAppend(
                        handler, snapshot, bucket.partition(), bucket.number());
    }

    private DeletionVector vectorOf(JsonNode positions) {
        DeletionVector vector =
                table.coreOptions().deletionVectorBitmap64()
                        ? new Bitmap64DeletionVector()
                        : new BitmapDeletionVector();
        positions.forEach(position -> vector.delete(position.asLong()));
        return vector;
    }

    /** The live data files, for a caller that wants to delete from them or add columns to them. */
    List<Map<String, Object>> files() {
        List<Map<String, Object>> result = new ArrayList<>();
        for (Map.Entry<Bucket, List<DataFileMeta>> entry : liveFiles().entrySet()) {
            for (DataFileMeta file : entry.getValue()) {
                Map<String, Object> item = new HashMap<>();
                item.put("name", file.fileName());
                item.put("bucket", entry.getKey().number());
                item.put("level", file.level());
                item.put("rows", file.rowCount());
                item.put("first_row_id", file.firstRowId());
                result.add(item);
            }
        }
        return result;
    }

    private Map<Bucket, List<DataFileMeta>> liveFiles() {
        Map<Bucket, List<DataFileMeta>> files = new LinkedHashMap<>();
        for (ManifestEntry entry : table.store().newScan().plan().files()) {
            if (entry.bucket() != BucketMode.POSTPONE_BUCKET) {
                Bucket bucket = new Bucket(entry.partition(), entry.bucket());
                files.computeIfAbsent(bucket, key -> new ArrayList<>()).add(entry.file());
            }
        }
        return files;
    }

    static IOManager spill() {
        return IOManager.create(System.getProperty("java.io.tmpdir"));
    }

    private void commit(List<CommitMessage> messages, Map<String, String> overwrite)
            throws Exception {
        try (TableCommitImpl commit = table.newCommit(USER).withOverwrite(overwrite)) {
            commit.commit(messages);
        }
    }
}
