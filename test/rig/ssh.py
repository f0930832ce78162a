"""An sshd with throwaway keys, for a host of a testnet."""

from pathlib import Path

from .testnet import output_of

SSHD = Path("/usr/sbin/sshd")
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

    @staticmethod
    def obstacle() -> str | None:
        return None if SSHD.exists() else "openssh-server is not installed"

    def command(self) -> list[str]:
        settings = [
            f"ListenAddress={self.address}:{SSH_PORT}",
            f"HostKey={self.folder}/host",
            f"AuthorizedKeysFile={self.folder}/user.pub",
            "AuthenticationMethods=publickey",
            "StrictModes=no",
            "PidFile=none",
            "Subsystem=sftp internal-sftp",
        ]
        sshd = [str(SSHD), "-D", "-e", "-f", "/dev/null", *(f"-o{each}" for each in settings)]
        # sshd insists on this folder, which is made in a /run of its own.
        private = 'mount -t tmpfs none /run && mkdir /run/sshd && exec "$@"'
        return ["unshare", "--mount", "sh", "-c", private, "sh", *sshd]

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
