import java.time.Duration;
import java.time.LocalDateTime;
import java.util.List;
import java.util.Map;

import org.apache.paimon.CoreOptions;
import org.apache.paimon.operation.LocalOrphanFilesClean;
import org.apache.paimon.options.ExpireConfig;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.tag.TagTimeExpire;

/** The requests that remove history. Their limits are the table's options, or the request's. */
final class Expiry {
    private final FileStoreTable table;
    private final JsonNode request;

    Expiry(FileStoreTable table, JsonNode request) {
        this.table = table;
        this.request = request;
    }

    /** Leaves exactly "keep" snapshots, or does what follows a commit. Returns how many went. */
    int snapshots() {
        if (request.has("keep")) {
            int keep = request.get("keep").asInt();
            ExpireConfig config =
                    ExpireConfig.builder().snapshotRetainMin(keep).snapshotRetainMax(keep).build();
            return table.newExpireSnapshots().config(config).expire();
        }
        CoreOptions options = table.coreOptions();
        if (options.consumerExpireTime() != null) {
            table.consumerManager().expire(LocalDateTime.now().minus(options.consumerExpireTime()));
        }
        int count = table.newExpireSnapshots().config(options.expireConfig()).expire();
        if (options.changelogLifecycleDecoupled()) {
            table.newExpireChangelog().config(options.expireConfig()).expire();
        }
        return count;
    }

    List<String> tags() {
        var deletion = table.store().newTagDeletion();
        var snapshots = table.snapshotManager();
        return TagTimeExpire.create(snapshots, table.tagManager(), deletion, List.of()).expire();
    }

    List<Map<String, String>> partitions() {
        // Otherwise the first check is put off by an interval.
        String interval = CoreOptions.PARTITION_EXPIRATION_CHECK_INTERVAL.key();
        FileStoreTable due = table.copy(Map.of(interval, "0 s", "write-only", "false"));
        return due.store().newPartitionExpire(Commits.USER, due).expire(Long.MAX_VALUE);
    }

    /** The paths of the orphans that are at least "seconds" old. */
    List<String> orphans() throws Exception {
        Duration age = Duration.ofSeconds(request.get("seconds").asLong());
        long before = System.currentTimeMillis() + 1 - age.toMillis();
        return new LocalOrphanFilesClean(table, before, request.get("dry_run").asBoolean())
                .clean().getDeletedFilesPath().stream().map(References::local).sorted().toList();
    }
}
