import java.util.HashMap;
import java.util.Map;

import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.StreamTableCommit;
import org.apache.paimon.table.sink.StreamTableWrite;
import org.apache.paimon.table.sink.StreamWriteBuilder;

/** A writer that stays open between commits, as a Flink job's does between checkpoints. */
final class RunningWriter {
    private static final Map<String, RunningWriter> BY_LOCATION = new HashMap<>();

    private final FileStoreTable table;
    private final StreamTableWrite write;
    private final StreamTableCommit commit;
    private long checkpoint = 0;

    private RunningWriter(FileStoreTable table) {
        StreamWriteBuilder builder = table.newStreamWriteBuilder();
        this.table = table;
        this.write = builder.newWrite();
        this.commit = builder.newCommit();
    }

    /** The table's writer, which runs from its first use until the process ends. */
    static RunningWriter of(FileStoreTable table) {
        return BY_LOCATION.computeIfAbsent(
                table.location().toString(), location -> new RunningWriter(table));
    }

    void checkpoint(JsonNode rows) throws Exception {
        for (JsonNode record : rows) {
            write.write(Commits.rowOf(record, table.rowType()));
        }
        checkpoint++;
        commit.commit(checkpoint, write.prepareCommit(true, checkpoint));
    }
}
