import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

import org.apache.paimon.Snapshot;
import org.apache.paimon.fs.Path;
import org.apache.paimon.index.IndexFileHandler;
import org.apache.paimon.manifest.FileEntry;
import org.apache.paimon.manifest.FileKind;
import org.apache.paimon.manifest.IndexManifestEntry;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.manifest.ManifestFile;
import org.apache.paimon.manifest.ManifestFileMeta;
import org.apache.paimon.manifest.ManifestList;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.utils.FileStorePathFactory;

/** The files that the versions of one branch need, by Paimon's own reading of the manifests. */
final class References {
    private final FileStoreTable table;
    private final FileStorePathFactory paths;
    private final ManifestList lists;
    private final ManifestFile manifests;
    private final IndexFileHandler indexes;
    private final Map<String, List<ManifestEntry>> entries = new HashMap<>();

    References(FileStoreTable table) {
        this.table = table;
        this.paths = table.store().pathFactory();
        this.lists = table.store().manifestListFactory().create();
        this.manifests = table.store().manifestFileFactory().create();
        this.indexes = table.store().newIndexFileHandler();
    }

    static String local(Path path) {
        return path.toUri().getPath();
    }

    /** Keyed by "snapshot-N", "tag-NAME" and, for one that outlives its snapshot, "changelog-N". */
    Map<String, Set<String>> byVersion() throws IOException {
        Map<String, Set<String>> versions = new TreeMap<>();
        for (Snapshot snapshot : table.snapshotManager().safelyGetAllSnapshots()) {
            Set<String> files = contents(snapshot);
            files.addAll(changelog(snapshot));
            versions.put("snapshot-" + snapshot.id(), files);
        }
        for (var tag : table.tagManager().tagObjects()) {
            versions.put("tag-" + tag.getRight(), contents(tag.getLeft()));
        }
        for (Snapshot changelog : table.changelogManager().safelyGetAllChangelogs()) {
            versions.put("changelog-" + changelog.id(), changelog(changelog));
        }
        return versions;
    }

    /** The newest snapshot's hash index: the partition, bucket and hashes of each file. */
    List<List<Object>> hashIndex() throws IOException {
        List<List<Object>> files = new ArrayList<>();
        for (IndexManifestEntry entry : indexes.scan("HASH")) {
            var index = indexes.hashIndex(entry.partition(), entry.bucket());
            List<Integer> hashes = index.readList(entry.indexFile());
            Object partition = Values.toJson(entry.partition(), table.store().partitionType());
            files.add(List.of(partition, entry.bucket(), hashes.stream().sorted().toList()));
        }
        return files;
    }

    private Set<String> contents(Snapshot snapshot) {
        Set<String> files = new TreeSet<>();
        List<ManifestEntry> all = entriesOf(snapshot.baseManifestList(), files);
        all.addAll(entriesOf(snapshot.deltaManifestList(), files));
        for (ManifestEntry entry : FileEntry.mergeEntries(all)) {
            if (entry.kind() != FileKind.ADD) {
                throw new IllegalStateException("removed but never added: " + entry);
            }
            addDataFile(entry, files);
        }
        if (snapshot.indexManifest() != null) {
            files.add(local(indexes.indexManifestFilePath(snapshot.indexManifest())));
            for (IndexManifestEntry entry : indexes.readManifest(snapshot.indexManifest())) {
                files.add(local(indexes.filePath(entry)));
            }
        }
        if (snapshot.statistics() != null) {
            files.add(local(paths.statsFileFactory().toPath(snapshot.statistics())));
        }
        return files;
    }

    private Set<String> changelog(Snapshot snapshot) {
        Set<String> files = new TreeSet<>();
        // A tag keeps no changelog, so a snapshot that was restored from one may have lost it.
        String list = snapshot.changelogManifestList();
        if (list != null && lists.exists(list)) {
            entriesOf(list, files).forEach(entry -> addDataFile(entry, files));
        }
        return files;
    }

    /** Adds a list and its manifests to the files, and returns their entries. */
    private List<ManifestEntry> entriesOf(String list, Set<String> files) {
        List<ManifestEntry> result = new ArrayList<>();
        files.add(local(paths.toManifestListPath(list)));
        for (ManifestFileMeta manifest : lists.read(list)) {
            files.add(local(paths.toManifestFilePath(manifest.fileName())));
            if (manifest.extraFiles() != null) {
                manifest.extraFiles().forEach(n -> files.add(local(paths.toManifestFilePath(n))));
            }
            result.addAll(entries.computeIfAbsent(manifest.fileName(), manifests::read));
        }
        return result;
    }

    private void addDataFile(ManifestEntry entry, Set<String> files) {
        var bucket = paths.createDataFilePathFactory(entry.partition(), entry.bucket());
        entry.file().collectFiles(bucket).forEach(path -> files.add(local(path)));
    }
}
