"""Stores on the loopback interface, which live as long as a test needs them."""

import contextlib
import functools
import http.server
import os
import re
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

# The S3 server takes its keys from here, and no client may ask the instance metadata service for
# others. Workers inherit them.
os.environ.update(
    AWS_ACCESS_KEY_ID="test", AWS_SECRET_ACCESS_KEY="test", AWS_EC2_METADATA_DISABLED="true"
)


def free_ports(count):
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def wait_until(condition):
    for _ in range(2400):
        with contextlib.suppress(Exception):
            if condition():
                return
        time.sleep(0.1)
    raise TimeoutError(condition)


@contextlib.contextmanager
def s3_server():
    services = [
        f"{name}.port{kind}"
        for name in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(services, free_ports(len(services)), strict=True))
    os.mkdir("weed")
    command = [Path(sys.executable).with_name("weed"), "server", "-s3", "-dir=weed"]
    command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=40", "-s3.port.iceberg=0"]
    command += [f"-{service}={port}" for service, port in ports.items()]
    with open("weed.log", "w") as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            endpoint = f"http://127.0.0.1:{ports['s3.port']}"
            yield {"endpoint_url": endpoint, "key": "test", "secret": "test"}
        finally:
            server.kill()


def local_cluster():
    from distributed import LocalCluster

    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    return LocalCluster(2, 2, host="127.0.0.1", **quiet)


class Files(http.server.SimpleHTTPRequestHandler):
    """Notes how many bytes each request for a range has asked for."""

    def do_GET(self):
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if not wanted or self.server.ranges is None:
            return super().do_GET()
        content = Path(self.translate_path(self.path)).read_bytes()[
            int(wanted[1]) : int(wanted[2]) + 1
        ]
        self.server.ranges.append(len(content))
        self.send_response(206)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def web_server(folder, ranges=None):
    """Without a list for them, it ignores ranges, as many servers do."""
    handler = functools.partial(Files, directory=os.path.abspath(folder))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.ranges = ranges
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextlib.contextmanager
def sftp_server():
    """Yields its URL and the options of a client, which looks for no key and no agent."""
    import paramiko

    class Login(paramiko.ServerInterface):
        def check_auth_password(self, name, password):
            return paramiko.AUTH_SUCCESSFUL if password == "test" else paramiko.AUTH_FAILED

        def check_channel_request(self, kind, number):
            return paramiko.OPEN_SUCCEEDED

    def answering(call):
        def method(self, *arguments):
            try:
                result = call(*arguments)
                return paramiko.SFTP_OK if result is None else result
            except OSError as error:
                return paramiko.SFTPServer.convert_errno(error.errno)

        return method

    def facts(path):
        return paramiko.SFTPAttributes.from_stat(os.stat(path), os.path.basename(path))

    def opened(path, flags, _):
        handle = paramiko.SFTPHandle(flags)
        mode = "wb" if flags & os.O_WRONLY else "rb"
        handle.readfile = handle.writefile = os.fdopen(os.open(path, flags), mode)
        handle.stat = lambda: facts(path)
        return handle

    class Disk(paramiko.SFTPServerInterface):
        stat = lstat = answering(facts)
        open, remove, posix_rename = answering(opened), answering(os.remove), answering(os.rename)
        mkdir = answering(lambda path, _: os.mkdir(path))
        list_folder = answering(lambda path: [facts(entry) for entry in Path(path).iterdir()])

    def accept(listener):
        with contextlib.suppress(OSError):
            while True:
                transport = paramiko.Transport(listener.accept()[0])
                transport.add_server_key(paramiko.ECDSAKey.generate())
                transport.set_subsystem_handler("sftp", paramiko.SFTPServer, Disk)
                transport.start_server(server=Login())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, args=(listener,), daemon=True).start()
        url = f"sftp://me:test@127.0.0.1:{listener.getsockname()[1]}{os.getcwd()}"
        yield url, {"sftp": {"allow_agent": False, "look_for_keys": False}}
