import java.util.function.BiConsumer;

import org.apache.paimon.CoreOptions;
import org.apache.paimon.crosspartition.GlobalIndexAssigner;
import org.apache.paimon.crosspartition.IndexBootstrap;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.index.BucketAssigner;
import org.apache.paimon.index.HashBucketAssigner;
import org.apache.paimon.index.SimpleHashBucketAssigner;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.RowPartitionKeyExtractor;
import org.apache.paimon.table.sink.TableWriteImpl;

/** Writes rows to the buckets that Paimon's own assigners choose, as an engine's sink does. */
interface BucketAssigning extends AutoCloseable {
    void write(InternalRow row) throws Exception;

    @Override
    default void close() throws Exception {}

    static BucketAssigning of(
            FileStoreTable table, TableWriteImpl<?> write, IOManager spill, boolean overwrite)
            throws Exception {
        return switch (table.bucketMode()) {
            case HASH_DYNAMIC -> byHashIndex(table, write, overwrite);
            case KEY_DYNAMIC -> new AcrossPartitions(table, write, spill);
            default -> write::write;
        };
    }

    private static BucketAssigning byHashIndex(
            FileStoreTable table, TableWriteImpl<?> write, boolean overwrite) {
        CoreOptions options = table.coreOptions();
        long target = options.dynamicBucketTargetRowNum();
        int most = options.dynamicBucketMaxBuckets();
        BucketAssigner assigner =
                overwrite
                        ? new SimpleHashBucketAssigner(1, 0, target, most)
                        : new HashBucketAssigner(
                                table.snapshotManager(),
                                Commits.USER,
                                table.store().newIndexFileHandler(),
                                1,
                                1,
                                0,
                                target,
                                most);
        RowPartitionKeyExtractor keys = new RowPartitionKeyExtractor(table.schema());
        return row -> {
            int hash = keys.trimmedPrimaryKey(row).hashCode();
            write.write(row, assigner.assign(keys.partition(row), hash));
        };
    }

    /** Finds each key's partition by reading all the table's keys first. */
    final class AcrossPartitions implements BucketAssigning {
        private final GlobalIndexAssigner assigner;

        AcrossPartitions(FileStoreTable table, TableWriteImpl<?> write, IOManager spill)
                throws Exception {
            BiConsumer<InternalRow, Integer> sink =
                    (row, bucket) -> {
                        try {
                            write.write(row, bucket);
                        } catch (Exception e) {
                            throw new IllegalStateException(e);
                        }
                    };
            assigner = new GlobalIndexAssigner(table);
            assigner.open(0, null, spill, 1, 0, sink);
            try (var keys = new IndexBootstrap(table).bootstrap(1, 0).toCloseableIterator()) {
                while (keys.hasNext()) {
                    assigner.bootstrapKey(keys.next());
                }
            }
            assigner.endBoostrap(false);
        }

        @Override
        public void write(InternalRow row) throws Exception {
            assigner.processInput(row);
        }

        @Override
        public void close() throws Exception {
            assigner.close();
        }
    }
}
