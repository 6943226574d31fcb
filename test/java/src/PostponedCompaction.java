import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.postpone.BucketFiles;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.PostponeUtils;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.apache.paimon.table.sink.TableWriteImpl;
import org.apache.paimon.table.source.DataSplit;

/** Moves postponed rows into real buckets, in one COMPACT snapshot for each partition. */
final class PostponedCompaction {
    private PostponedCompaction() {}

    static void run(FileStoreTable table, boolean full) throws Exception {
        if (table.latestSnapshot().isEmpty()) {
            return;
        }
        Map<BinaryRow, List<DataSplit>> partitions = new LinkedHashMap<>();
        var postponed = table.newSnapshotReader().withBucket(BucketMode.POSTPONE_BUCKET);
        for (DataSplit split : postponed.read().dataSplits()) {
            partitions.computeIfAbsent(split.partition(), key -> new ArrayList<>()).add(split);
        }
        for (Map.Entry<BinaryRow, List<DataSplit>> entry : partitions.entrySet()) {
            long latest = table.latestSnapshot().get().id();
            Integer known = PostponeUtils.getKnownNumBuckets(table).get(entry.getKey());
            String wanted = table.options().getOrDefault("postpone.default-bucket-num", "1");
            int count = known == null ? Integer.parseInt(wanted) : known;
            move(PostponeUtils.tableForPostponeRewrite(table, count, latest), entry.getValue());
        }
        if (full) {
            for (var known : PostponeUtils.getKnownNumBuckets(table).entrySet()) {
                long latest = table.latestSnapshot().get().id();
                new Commits(PostponeUtils.tableForPostponeRewrite(table, known.getValue(), latest))
                        .compact(true, known.getKey()::equals);
            }
        }
    }

    private static void move(FileStoreTable table, List<DataSplit> splits) throws Exception {
        DataSplit first = splits.get(0);
        BinaryRow partition = first.partition();
        List<DataFileMeta> files = new ArrayList<>();
        splits.forEach(split -> files.addAll(split.dataFiles()));
        files.sort(Comparator.comparing(DataFileMeta::creationTime));

        List<CommitMessage> messages = new ArrayList<>();
        messages.add(
                new CommitMessageImpl(
                        partition,
                        first.bucket(),
                        first.totalBuckets(),
                        DataIncrement.emptyIncrement(),
                        new CompactIncrement(files, List.of(), List.of())));
        try (IOManager spill = Commits.spill();
                TableWriteImpl<?> write = table.newWrite(Commits.USER).withIOManager(spill)) {
            write.getWrite().withIgnoreNumBucketCheck(true);
            Set<Integer> buckets = new LinkedHashSet<>();
            for (DataFileMeta file : files) {
                DataSplit split = only(file, first);
                try (var rows = table.newRead().createReader(split).toCloseableIterator()) {
                    while (rows.hasNext()) {
                        buckets.add(write.writeAndReturn(rows.next()).bucket());
                    }
                }
            }
            for (int bucket : buckets) {
                write.compact(partition, bucket, false);
            }
            for (CommitMessage message : write.prepareCommit()) {
                int bucket = message.bucket();
                var paths =
                        table.store().pathFactory().createDataFilePathFactory(partition, bucket);
                BucketFiles asCompaction = new BucketFiles(paths, table.fileIO());
                asCompaction.update((CommitMessageImpl) message);
                messages.add(asCompaction.makeMessage(partition, bucket));
            }
        }
        try (TableCommitImpl commit = table.newCommit(Commits.USER)) {
            commit.commit(messages);
        }
    }

    private static DataSplit only(DataFileMeta file, DataSplit split) {
        return DataSplit.builder()
                .withPartition(split.partition())
                .withBucket(split.bucket())
                .withBucketPath(split.bucketPath())
                .withTotalBuckets(split.totalBuckets())
                .withDataFiles(List.of(file))
                .isStreaming(false)
                .build();
    }
}
