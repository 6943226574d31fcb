"""A small Hive metastore that keeps its objects in memory, and can misbehave.

A Thrift struct is a dictionary with numbers for keys, and a map is a Map.
"""

import itertools
import os
import socket
import socketserver
import struct
import threading
from contextlib import contextmanager, suppress

from support.cluster import wait_until

PAIMON = "org.apache.paimon.hive.mapred.Paimon"
ACQUIRED, WAITING = 1, 2


class Long(int):
    pass


class Map(dict):
    pass


class Declared(Exception):
    """The exception with that number in a method's declaration, and its message."""


TYPES = {bool: 2, int: 8, Long: 10, str: 11, dict: 12, Map: 13, list: 15}
NUMBERS = {2: "?", 8: "i", 10: "q"}


def encode(value):
    code = TYPES[type(value)]
    if code in NUMBERS:
        return struct.pack(f">{NUMBERS[code]}", value)
    if type(value) is str:
        return encode(len(value.encode())) + value.encode()
    if type(value) is dict:
        fields = (struct.pack(">bh", TYPES[type(v)], k) + encode(v) for k, v in value.items())
        return b"".join(fields) + b"\0"
    if type(value) is Map:
        pairs = (encode(k) + encode(v) for k, v in value.items())
        return struct.pack(">bbi", 11, 11, len(value)) + b"".join(pairs)
    head = struct.pack(">bi", TYPES[type(value[0])] if value else 11, len(value))
    return head + b"".join(map(encode, value))


def decode(file, code):
    def unpack(layout):
        return struct.unpack(f">{layout}", file.read(struct.calcsize(f">{layout}")))

    if code in NUMBERS:
        (number,) = unpack(NUMBERS[code])
        return Long(number) if code == 10 else number
    if code == 11:
        return file.read(*unpack("i")).decode()
    if code == 12:
        fields = {}
        while inner := unpack("b")[0]:
            (number,) = unpack("h")
            fields[number] = decode(file, inner)
        return fields
    if code == 13:
        key, value, count = unpack("bbi")
        return Map((decode(file, key), decode(file, value)) for _ in range(count))
    item, count = unpack("bi")
    return [decode(file, item) for _ in range(count)]


def reply(method, sequence, body, kind=2):
    return bytes([0x80, 1, 0, kind]) + encode(method) + encode(sequence) + encode(body)


def table_struct(database, name, location, formats=PAIMON, kind="MANAGED_TABLE"):
    storage = {1: [{1: "id", 2: "int"}], 2: location}
    storage |= {3: f"{formats}InputFormat", 4: f"{formats}OutputFormat"}
    return {1: name, 2: database, 4: 1, 7: storage, 8: [], 9: Map(a="b"), 12: kind}


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        owner = self.server.owner
        owner.sockets.append(self.connection)
        with suppress(OSError, struct.error):
            while self.rfile.read(4):
                method, sequence = decode(self.rfile, 11), decode(self.rfile, 8)
                arguments = decode(self.rfile, 12)

                def act(method=method, sequence=sequence, arguments=arguments):
                    return reply(method, sequence, owner.call(method, *arguments.values()))

                owner.last_call = method, sequence
                answer = owner.faults.pop(method, lambda act: act())(act)
                if answer is None:
                    return
                self.wfile.write(answer)


class HiveMetastore:
    """`faults[method]` takes over the next such call.

    It is given a function that makes the call and returns the reply, and returns the bytes to
    send, or None to hang up.
    """

    def __init__(self):
        self.databases, self.tables, self.locks, self.faults = {}, {}, {}, {}
        self.sockets, self.users = [], set()
        self._numbers, self._mutex = itertools.count(1), threading.Lock()
        self._listener = socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Handler)
        self._listener.owner, self._listener.daemon_threads = self, True
        self.address = f"127.0.0.1:{self._listener.server_address[1]}"

    def __enter__(self):
        threading.Thread(target=self._listener.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._listener.shutdown()
        self._listener.server_close()
        self.break_connections()

    def uri_at(self, *addresses):
        return ",".join(f"thrift://{address}" for address in addresses)

    def create_server(self, db, name="lake", **options):
        db.create_server(name, **{"uri": self.uri_at(self.address), **options})
        db.run(f"CREATE USER MAPPING FOR PUBLIC SERVER {name}")

    def break_connections(self):
        for each in self.sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def locked(self, database, table):
        number = self.call("lock", {1: [{1: 3, 3: database, 4: table}], 5: "Java"})[0][1]
        wait_until(lambda: self.call("check_lock", {1: number})[0][2] == ACQUIRED, 20)
        yield
        self.call("unlock", {1: number})

    def call(self, method, *arguments):
        try:
            with self._mutex:
                result = getattr(self, f"_{method}")(*arguments)
        except Declared as exception:
            return {exception.args[0]: {1: exception.args[1]}}
        return {} if result is None else {0: result}

    def _set_ugi(self, user, groups):
        self.users.add(user)
        return [user]

    def _get_all_databases(self):
        return list(self.databases)

    def _get_database(self, name):
        if name.lower() not in self.databases:
            raise Declared(1, name)
        return self.databases[name.lower()]

    def _create_database(self, database):
        self.databases[database[1].lower()] = database

    def _drop_database(self, name, deletes_files, cascades):
        assert not deletes_files and not cascades and not self._get_all_tables(name)
        del self.databases[name]

    def _get_all_tables(self, database):
        return [name for parent, name in self.tables if parent == database.lower()]

    def _get_table_req(self, request):
        if not (table := self.tables.get((request[1].lower(), request[2].lower()))):
            raise Declared(2, "table not found")
        return {1: table}

    def _get_table_objects_by_name_req(self, request):
        return {1: [self.tables[request[1].lower(), name] for name in request[2]]}

    def _create_table(self, table):
        table[1], table[2] = table[1].lower(), table[2].lower()
        self.tables[table[2], table[1]] = table

    def _drop_table(self, database, name, deletes_files):
        assert not deletes_files
        del self.tables[database.lower(), name.lower()]

    def _alter_table_with_environment_context(self, database, name, table, context):
        self._drop_table(database, name, False)
        if table[1] != name.lower() and table[12] == "MANAGED_TABLE":
            old = table[7][2]
            table[7][2] = f"{os.path.dirname(old)}/{table[1]}"
            os.rename(old.removeprefix("file:"), table[7][2].removeprefix("file:"))
        self._create_table(table)

    def _lock(self, request):
        assert all(component[1] == 3 for component in request[1]), "not exclusive"
        number = Long(next(self._numbers))
        self.locks[number] = {(each[3], each[4]) for each in request[1]}, request[5]
        return self._check_lock({1: number})

    def _check_lock(self, request):
        wanted, _ = self.locks[request[1]]
        waits = any(n < request[1] and names & wanted for n, (names, _) in self.locks.items())
        return {1: request[1], 2: WAITING if waits else ACQUIRED}

    def _unlock(self, request):
        if not self.locks.pop(request[1], None):
            raise Declared(1, "No such lock")

    def _show_locks(self, request):
        return {1: [{1: number, 13: agent} for number, (_, agent) in self.locks.items()]}
