"""File transfer, DNS and monitoring."""
import json
import shutil
import subprocess

from conformance import tls
from conformance.clients import files, names
from conformance.clients.web import Prometheus
from conformance.program import directory_for_nobody, program, write
from harness import services
from harness.clients import LOCAL, PORT
from harness.services import UPSTREAM, endpoint


def make_uploads(box):
    (box.dir / "files").mkdir()
    return directory_for_nobody(box, "files/uploads")


@program("openssh-sftp", files.Sftp, no_tls="SSH has an encryption of its own.")
def sftp(box):
    make_uploads(box)
    for key in ("host_key", "client_key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", box.dir / key], check=True)
    config = write(box, "sshd_config", f"""
        ListenAddress {endpoint(LOCAL)}
        HostKey {box.dir}/host_key
        AuthorizedKeysFile {box.dir}/client_key.pub
        PasswordAuthentication no
        StrictModes no
        Subsystem sftp internal-sftp""")
    # sshd insists on /run/sshd, so it gets a /run of its own.
    return ["unshare", "--mount", "sh", "-c",
            f"mount -t tmpfs -o mode=755 tmpfs /run && mkdir /run/sshd && exec /usr/sbin/sshd -D -e -f {config}"]


@program("vsftpd", files.Ftp)
def vsftpd(box):
    uploads = make_uploads(box)
    shutil.chown(uploads, "ftp")
    (box.dir / "empty").mkdir()
    ssl = tls.config(box, """
        ssl_enable=YES
        allow_anon_ssl=YES
        force_anon_data_ssl=YES
        rsa_cert_file={certificate}
        rsa_private_key_file={key}""")
    return ["vsftpd", write(box, "vsftpd.conf", f"""
        listen=YES
        listen_port={PORT}
        secure_chroot_dir={box.dir}/empty
        anonymous_enable=YES
        anon_root={uploads.parent}
        write_enable=YES
        anon_upload_enable=YES
        {ssl}""")]


@program("rsync", files.Rsync, no_tls="The daemon has no TLS: `rsync-ssl` connects to a proxy in front of it.")
def rsync(box):
    return ["rsync", "--daemon", "--no-detach", "--port", str(PORT), "--config", write(box, "rsyncd.conf", f"""
        motd file = {write(box, "motd", "welcome")}
        log file = {box.dir}/service.log
        [uploads]
        path = {make_uploads(box)}
        read only = no""")]


@program("dnsmasq", names.Dns, no_tls="It has no DNS over TLS.")
def dnsmasq(box):
    names.start_name_server(box)
    return ["dnsmasq", "--keep-in-foreground", "--conf-file=/dev/null", "--pid-file=", "--log-facility=-",
            f"--port={PORT}", "--no-resolv", f"--server={UPSTREAM[0]}#{UPSTREAM[1]}"]


@program("prometheus", Prometheus)
def prometheus(box):
    """It scrapes 200 targets, which are one Node server under as many addresses."""
    services.start(box, services.node(box, "0.0.0.0", UPSTREAM[1]), UPSTREAM, box.outside)
    targets = [f"127.0.1.{host}:{UPSTREAM[1]}" for host in range(1, 201)]
    config = write(box, "prometheus.yml", json.dumps({"scrape_configs": [
        {"job_name": "nodes", "scrape_interval": "15s", "static_configs": [{"targets": targets}]}]}))
    web = write(box, "web.yml", tls.config(box, "tls_server_config: {{cert_file: {certificate}, key_file: {key}}}"))
    return ["prometheus", f"--config.file={config}", "--storage.tsdb.path=data",
            f"--web.listen-address={endpoint(LOCAL)}", *tls.options(box, f"--web.config.file={web}")]
