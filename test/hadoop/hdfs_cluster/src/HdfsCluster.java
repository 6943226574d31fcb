import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.io.PrintStream;

import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * Runs HDFS on the loopback interface, with two name nodes and a data node. The arguments are a
 * directory and settings as NAME=VALUE. It prints each name node's RPC and web port. Each line of
 * input then names the one that is to be active, and the end of input stops it.
 */
public final class HdfsCluster {
    public static void main(String[] arguments) throws Exception {
        PrintStream replies = System.out;
        System.setOut(System.err);
        Configuration conf = new HdfsConfiguration();
        for (int i = 1; i < arguments.length; i++) {
            String[] setting = arguments[i].split("=", 2);
            conf.set(setting[0], setting[1]);
        }
        UserGroupInformation.setConfiguration(conf);
        MiniDFSCluster cluster =
                new MiniDFSCluster.Builder(conf, new File(arguments[0]))
                        .nnTopology(MiniDFSNNTopology.simpleHATopology())
                        .build();
        cluster.transitionToActive(0);
        cluster.waitActive(0);
        cluster.getFileSystem(0).setPermission(new Path("/"), new FsPermission((short) 0777));
        for (int i = 0; i < 2; i++) {
            int webPort = cluster.getNameNode(i).getHttpAddress().getPort();
            replies.println(cluster.getNameNodePort(i) + " " + webPort);
        }
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = requests.readLine()) != null; ) {
            int active = Integer.parseInt(line);
            cluster.transitionToStandby(1 - active);
            cluster.transitionToActive(active);
            replies.println("done");
        }
        System.exit(0);
    }
}
