"""The user's package mirror, proxy and certificates, as pip is told them. uv reads none of pip's settings."""

from __future__ import annotations

import configparser
import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def _pip_files() -> list[Path]:
    """A later file overrides an earlier one."""
    user, variable = Path.home(), os.environ.get
    chosen = variable("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    library = Path("Library/Application Support/pip")
    folders = [Path("/etc/xdg/pip"), Path("/etc"), "/" / library, user / ".pip", user / library]
    folders.append(Path(variable("XDG_CONFIG_HOME") or user / ".config") / "pip")
    windows = [Path(variable(name) or user) / "pip" for name in ("PROGRAMDATA", "USERPROFILE", "APPDATA")]
    files = [*(folder / "pip.conf" for folder in folders), *(folder / "pip.ini" for folder in windows)]
    return [*files, Path(chosen)] if chosen else files


def pip_setting(name: str) -> str:
    """One of pip's settings, such as ``index-url``."""
    config = configparser.RawConfigParser(strict=False)
    for file in _pip_files():
        with contextlib.suppress(OSError, configparser.Error):
            config.read_string(file.read_text("utf-8-sig", "replace"))
    stored = [
        config.get(section, key, fallback="")
        for section in ("install", "global")
        for key in (name, name.replace("-", "_"))
    ]
    return next(filter(None, [os.environ.get("PIP_" + name.upper().replace("-", "_")), *stored]), "").strip()


def mirror() -> str:
    """The package index that the user has chosen, if any."""
    return os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL") or pip_setting("index-url")


def network_variables(given: Mapping[str, str]) -> dict[str, str]:
    """What uv needs besides the environment. ``given`` is QGIS's choice, which comes first."""
    from_pip = {
        "UV_DEFAULT_INDEX": mirror(),
        "UV_INSECURE_HOST": " ".join(pip_setting("trusted-host").split()),
        **dict.fromkeys(("http_proxy", "https_proxy"), pip_setting("proxy")),
        "UV_HTTP_TIMEOUT": "120",
        "UV_SYSTEM_CERTS": "1",
    }
    unset = {name: value for name, value in from_pip.items() if value and not os.environ.get(name)}
    return {**unset, **given}


def certificate_files(variables: Mapping[str, str]) -> list[Path]:
    """Every bundle that the user has named somewhere. They are trusted together."""
    named = [source.get(name) for source in (variables, os.environ) for name in _CERTIFICATE_VARIABLES]
    paths = [Path(name).expanduser() for name in dict.fromkeys([*named, pip_setting("cert")]) if name]
    return [path for path in paths if path.is_file()]
