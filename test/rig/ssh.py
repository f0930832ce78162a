"""An sshd with throwaway keys, for a host of a testnet."""

import os
from pathlib import Path

from .testnet import output_of

# Where scripts/install-deps unpacks the package, on a host that has not installed it.
UNPACKED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "weft/sshd"
ROOT = UNPACKED if UNPACKED.exists() else Path("/")
SSHD = ROOT / "usr/sbin/sshd"
# From OpenSSH 9.8 on, it is several programs.
HELPERS = {
    "SshdSessionPath": ROOT / "usr/lib/openssh/sshd-session",
    "SshdAuthPath": ROOT / "usr/lib/openssh/sshd-auth",
}
SSH_PORT = 2222


class SshServer:
    """It lets in only its own client key. The cipher is the fastest that OpenSSH has on AES-NI."""

    def __init__(self, folder: Path, address: str) -> None:
        self.folder = folder
        self.address = address
        folder.mkdir(mode=0o700)
        for key in "host", "user":
            output_of("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key)
        (folder / "known").write_text(f"server {(folder / 'host.pub').read_text()}")
        (folder / "passwd").write_text(
            f"root:*:0:0::{folder}:/bin/sh\nsshd:*:65534:65534::/run/sshd:/usr/sbin/nologin\n"
        )

    @staticmethod
    def obstacle() -> str | None:
        return None if SSHD.exists() else "there is no sshd: run scripts/install-deps test"

    def command(self) -> list[str]:
        settings = [
            f"ListenAddress={self.address}:{SSH_PORT}",
            f"HostKey={self.folder}/host",
            f"AuthorizedKeysFile={self.folder}/user.pub",
            "AuthenticationMethods=publickey",
            "StrictModes=no",
            "PidFile=none",
            "Subsystem=sftp internal-sftp",
            *(f"{key}={path}" for key, path in HELPERS.items() if path.exists()),
        ]
        sshd = [str(SSHD), "-D", "-e", "-f", "/dev/null", *(f"-o{each}" for each in settings)]
        # sshd insists on a folder and a user, which it gets in a mount namespace of its own.
        private = 'mount -t tmpfs none /run && mkdir /run/sshd && mount --bind "$0" /etc/passwd'
        passwd = str(self.folder / "passwd")
        return ["unshare", "--mount", "sh", "-c", f'{private} && exec "$@"', passwd, *sshd]

    def client_options(self, port: int = SSH_PORT) -> list[str]:
        settings = [
            f"Port={port}",
            f"IdentityFile={self.folder}/user",
            "IdentitiesOnly=yes",
            f"UserKnownHostsFile={self.folder}/known",
            "HostKeyAlias=server",
            "BatchMode=yes",
            "Ciphers=aes128-gcm@openssh.com",
        ]
        return ["-F", "/dev/null", *(f"-o{each}" for each in settings)]
