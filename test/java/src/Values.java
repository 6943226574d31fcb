import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.BinaryVector;
import org.apache.paimon.data.Blob;
import org.apache.paimon.data.Decimal;
import org.apache.paimon.data.GenericArray;
import org.apache.paimon.data.GenericMap;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalArray;
import org.apache.paimon.data.InternalMap;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.data.variant.GenericVariant;
import org.apache.paimon.data.variant.Variant;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.types.ArrayType;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.DecimalType;
import org.apache.paimon.types.MapType;
import org.apache.paimon.types.MultisetType;
import org.apache.paimon.types.RowType;
import org.apache.paimon.types.VectorType;

/**
 * Paimon's values as JSON, in forms that need no calendar, zone or rounding: dates are epoch days,
 * times milliseconds and timestamps epoch nanoseconds; floats, decimals and variants are text;
 * bytes are hex; a row is an array, and a map an array of pairs.
 */
final class Values {
    private static final BigInteger MILLION = BigInteger.valueOf(1_000_000);

    private Values() {}

    static Object fromJson(JsonNode node, DataType type) {
        if (node.isNull()) {
            return null;
        }
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> node.asBoolean();
            case TINYINT -> (byte) node.asInt();
            case SMALLINT -> (short) node.asInt();
            case INTEGER, DATE, TIME_WITHOUT_TIME_ZONE -> node.asInt();
            case BIGINT -> node.asLong();
            case FLOAT -> Float.parseFloat(node.asText());
            case DOUBLE -> Double.parseDouble(node.asText());
            case DECIMAL -> decimal(node.asText(), (DecimalType) type);
            case CHAR, VARCHAR -> BinaryString.fromString(node.asText());
            case BINARY, VARBINARY -> HexFormat.of().parseHex(node.asText());
            case BLOB -> blob(node);
            case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                    timestamp(node.bigIntegerValue());
            case VARIANT -> GenericVariant.fromJson(node.asText());
            case ARRAY -> array(node, elementType(type));
            case VECTOR ->
                    BinaryVector.fromInternalArray(
                            array(node, elementType(type)), elementType(type));
            case MAP, MULTISET -> map(node, mapType(type));
            case ROW -> row(node, (RowType) type);
            default -> throw new IllegalArgumentException(type.toString());
        };
    }

    static Object toJson(Object value, DataType type) {
        if (value == null) {
            return null;
        }
        return switch (type.getTypeRoot()) {
            case FLOAT, DOUBLE, CHAR, VARCHAR -> value.toString();
            case DECIMAL -> ((Decimal) value).toBigDecimal().toPlainString();
            case BINARY, VARBINARY -> HexFormat.of().formatHex((byte[]) value);
            case BLOB -> HexFormat.of().formatHex(((Blob) value).toData());
            case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                    nanoseconds((Timestamp) value);
            case VARIANT -> ((Variant) value).toJson();
            case ARRAY, VECTOR -> elements((InternalArray) value, elementType(type));
            case MAP, MULTISET -> entries((InternalMap) value, mapType(type));
            case ROW -> fields((InternalRow) value, (RowType) type);
            default -> value;
        };
    }

    private static DataType elementType(DataType type) {
        return type instanceof ArrayType array
                ? array.getElementType()
                : ((VectorType) type).getElementType();
    }

    private static MapType mapType(DataType type) {
        return type instanceof MultisetType multiset
                ? DataTypes.MAP(multiset.getElementType(), DataTypes.INT())
                : (MapType) type;
    }

    /** The bytes themselves, or a reference to part of a file. */
    private static Object blob(JsonNode node) {
        if (node.isTextual()) {
            return Blob.fromData(HexFormat.of().parseHex(node.asText()));
        }
        return Blob.fromFile(
                LocalFileIO.create(),
                node.get("path").asText(),
                node.get("offset").asLong(),
                node.get("length").asLong());
    }

    private static Decimal decimal(String text, DecimalType type) {
        return Decimal.fromBigDecimal(new BigDecimal(text), type.getPrecision(), type.getScale());
    }

    private static Timestamp timestamp(BigInteger nanoseconds) {
        BigInteger within = nanoseconds.mod(MILLION);
        long milliseconds = nanoseconds.subtract(within).divide(MILLION).longValueExact();
        return Timestamp.fromEpochMillis(milliseconds, within.intValue());
    }

    private static BigInteger nanoseconds(Timestamp timestamp) {
        return BigInteger.valueOf(timestamp.getMillisecond())
                .multiply(MILLION)
                .add(BigInteger.valueOf(timestamp.getNanoOfMillisecond()));
    }

    private static GenericArray array(JsonNode node, DataType elementType) {
        Object[] elements = new Object[node.size()];
        Arrays.setAll(elements, i -> fromJson(node.get(i), elementType));
        return new GenericArray(elements);
    }

    private static GenericMap map(JsonNode node, MapType type) {
        Map<Object, Object> map = new LinkedHashMap<>();
        for (JsonNode pair : node) {
            Object key = fromJson(pair.get(0), type.getKeyType());
            map.put(key, fromJson(pair.get(1), type.getValueType()));
        }
        return new GenericMap(map);
    }

    private static GenericRow row(JsonNode node, RowType type) {
        Object[] fields = new Object[type.getFieldCount()];
        Arrays.setAll(fields, i -> fromJson(node.get(i), type.getTypeAt(i)));
        return GenericRow.of(fields);
    }

    private static List<Object> elements(InternalArray array, DataType type) {
        InternalArray.ElementGetter getter = InternalArray.createElementGetter(type.copy(true));
        List<Object> elements = new ArrayList<>();
        for (int i = 0; i < array.size(); i++) {
            elements.add(toJson(getter.getElementOrNull(array, i), type));
        }
        return elements;
    }

    private static List<Object> entries(InternalMap map, MapType type) {
        List<Object> keys = elements(map.keyArray(), type.getKeyType());
        List<Object> values = elements(map.valueArray(), type.getValueType());
        List<Object> entries = new ArrayList<>();
        for (int i = 0; i < keys.size(); i++) {
            entries.add(Arrays.asList(keys.get(i), values.get(i)));
        }
        return entries;
    }

    private static List<Object> fields(InternalRow row, RowType type) {
        List<Object> fields = new ArrayList<>();
        for (int i = 0; i < type.getFieldCount(); i++) {
            DataType fieldType = type.getTypeAt(i).copy(true);
            Object value = InternalRow.createFieldGetter(fieldType, i).getFieldOrNull(row);
            fields.add(toJson(value, fieldType));
        }
        return fields;
    }
}
