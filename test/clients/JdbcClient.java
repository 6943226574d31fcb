import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.StringJoiner;

/** Does what a BI tool does, and prints what it sees for test_clients.py to judge. */
public class JdbcClient {
    static void print(String step, ResultSet rows, String... columns) throws SQLException {
        while (rows.next()) {
            StringJoiner line = new StringJoiner("|").add(step);
            for (String column : columns) {
                line.add(rows.getString(column));
            }
            System.out.println(line);
        }
    }

    static void discover(Connection connection) throws SQLException {
        DatabaseMetaData meta = connection.getMetaData();
        print("table", meta.getTables(null, "bi", "%", null), "TABLE_NAME", "TABLE_TYPE", "REMARKS");
        print("column", meta.getColumns(null, "bi", "t", "%"), "COLUMN_NAME", "TYPE_NAME", "REMARKS");
    }

    static void lookUp(Connection connection) throws SQLException {
        try (PreparedStatement query = connection.prepareStatement("SELECT * FROM bi.t WHERE id = ?")) {
            for (int id = 0; id < 15; id++) {
                query.setInt(1, id);
                print("lookup", query.executeQuery(), "id", "name", "price", "day");
            }
        }
    }

    static void fetchInPieces(Connection connection) throws SQLException {
        connection.setAutoCommit(false);
        try (Statement query = connection.createStatement();
                Statement other = connection.createStatement()) {
            query.setFetchSize(100);
            ResultSet rows = query.executeQuery("SELECT id FROM bi.t");
            print("cursor", other.executeQuery(
                    "SELECT statement FROM pg_cursors WHERE name <> ''"), "statement");
            print("fetched", rows, "id");
        }
        connection.setAutoCommit(true);
    }

    /** Cancels once a line arrives, which says that the server is waiting for its catalog. */
    static void cancel(Connection connection) throws SQLException {
        try (Statement query = connection.createStatement()) {
            new Thread(() -> {
                try {
                    System.in.read();
                    query.cancel();
                } catch (Exception e) {
                    throw new IllegalStateException(e);
                }
            }).start();
            try {
                query.executeQuery("TABLE stalled");
            } catch (SQLException e) {
                System.out.println("cancelled|" + e.getSQLState());
            }
            print("afterwards", query.executeQuery("SELECT count(*) FROM bi.t"), "count");
        }
    }

    public static void main(String[] arguments) throws SQLException {
        try (Connection connection = DriverManager.getConnection(arguments[0])) {
            discover(connection);
            lookUp(connection);
            fetchInPieces(connection);
            cancel(connection);
        }
    }
}
