"""The base-128 integers that Avro, ORC, Thrift and .blob files share."""


def varint(number):
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def zigzag(number):
    return varint(number * 2 if number >= 0 else -number * 2 - 1)


def zigzags(numbers):
    return b"".join(map(zigzag, numbers))
