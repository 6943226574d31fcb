import java.lang.reflect.Method;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;
import org.apache.hadoop.conf.Configuration;
import org.apache.thrift.TProcessor;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;
import org.apache.thrift.transport.TTransportFactory;

/**
 * Runs a Hive metastore on 127.0.0.1: MAJOR PORT [SCHEMA_SCRIPT]. Settings are system properties.
 *
 * <p>Before version 4 its own main program listens on every interface, so its handler is served
 * from here. That goes by reflection, since the classes move from one version to the next.
 */
public final class Metastore {
    private static final String PACKAGE = "org.apache.hadoop.hive.";

    public static void main(String[] arguments) throws Exception {
        int major = Integer.parseInt(arguments[0]);
        if (major == 2) {
            method("metastore.txn.TxnDbUtil", "prepDb", 1).invoke(null, create("conf.HiveConf"));
        } else {
            createSchema(Files.readString(Path.of(arguments[2])));
        }
        if (major >= 4) {
            System.setProperty("metastore.thrift.bind.host", "127.0.0.1");
            method("metastore.HiveMetaStore", "main", 1)
                    .invoke(null, (Object) new String[] {"-p", arguments[1]});
        } else {
            serve(major, Integer.parseInt(arguments[1]));
        }
    }

    private static void createSchema(String script) throws Exception {
        String url = System.getProperty("javax.jdo.option.ConnectionURL");
        try (Connection connection = DriverManager.getConnection(url);
                Statement statement = connection.createStatement()) {
            for (String command : script.replaceAll("--.*", "").split(";")) {
                if (!command.isBlank()) {
                    statement.execute(command);
                }
            }
        }
    }

    private static void serve(int major, int port) throws Exception {
        Configuration settings =
                (Configuration)
                        (major == 2
                                ? create("conf.HiveConf")
                                : method("metastore.conf.MetastoreConf", "newMetastoreConf", 0)
                                        .invoke(null));
        Object handler = create("metastore.HiveMetaStore$HMSHandler", "test", settings, false);
        Object proxy =
                method("metastore.RetryingHMSHandler", "getProxy", 3)
                        .invoke(null, settings, handler, false);
        String transport =
                (major == 2 ? "thrift" : "metastore.security") + ".TUGIContainingTransport$Factory";
        TServerSocket socket = new TServerSocket(new InetSocketAddress("127.0.0.1", port));
        new TThreadPoolServer(
                        new TThreadPoolServer.Args(socket)
                                .processor((TProcessor) create("metastore.TUGIBasedProcessor", proxy))
                                .transportFactory((TTransportFactory) create(transport)))
                .serve();
    }

    private static Object create(String type, Object... arguments) throws Exception {
        for (var constructor : Class.forName(PACKAGE + type).getConstructors()) {
            if (constructor.getParameterCount() == arguments.length) {
                return constructor.newInstance(arguments);
            }
        }
        throw new NoSuchMethodException(type);
    }

    private static Method method(String type, String name, int parameters) throws Exception {
        for (Method method : Class.forName(PACKAGE + type).getMethods()) {
            if (method.getName().equals(name) && method.getParameterCount() == parameters) {
                return method;
            }
        }
        throw new NoSuchMethodException(name);
    }
}
