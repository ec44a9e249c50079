"""QGIS's proxy and certificates, as the variables that uv, GDAL and requests read."""

from __future__ import annotations

import os
import sys
from urllib.parse import quote, urlsplit

from qgis.core import QgsApplication, QgsNetworkAccessManager, QgsSettings
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtNetwork import QNetworkProxy, QNetworkProxyFactory, QNetworkProxyQuery

from ..jobs.home import home


def network_variables() -> dict[str, str]:
    """Empty unless QGIS has settings of its own, so that the system's then apply."""
    return {**_certificate_variables(_has_own_certificates()), **_proxy_variables(_own_proxy())}


def installer_variables() -> dict[str, str]:
    """Also what only Qt can find out, too slowly for every run: a proxy script's choice, and a Mac's keychain."""
    from .runtime.download import index_url

    proxy = _own_proxy()
    if not proxy.hostName() and not any(name.lower() == "https_proxy" for name in os.environ):
        query = QNetworkProxyQuery(QUrl(index_url()))
        proxy = next(iter(QNetworkProxyFactory.systemProxyForQuery(query)), proxy)
    return {
        **_certificate_variables(_has_own_certificates() or sys.platform == "darwin"),
        **_proxy_variables(proxy),
    }


def _has_own_certificates() -> bool:
    manager = QgsApplication.authManager()
    return not manager.isDisabled() and bool(manager.databaseCAs() or manager.extraFileCAs())


def _certificate_variables(wanted: bool) -> dict[str, str]:
    if not wanted:
        return {}
    from .runtime.uv import write_whole

    file, trusted = home() / "certificates.pem", bytes(QgsApplication.authManager().trustedCaCertsPemText())
    if not file.exists() or file.read_bytes() != trusted:
        write_whole(file, trusted)
    return dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"), str(file))


def _own_proxy() -> QNetworkProxy:
    if not QgsSettings().value("proxy/proxyEnabled", False, bool):
        return QNetworkProxy()
    manager = QgsNetworkAccessManager.instance()
    manager.setupDefaultProxyAndCache()
    return manager.fallbackProxy()


def _proxy_variables(proxy: QNetworkProxy) -> dict[str, str]:
    if not proxy.hostName():
        return {}
    manager = QgsNetworkAccessManager.instance()
    scheme = "socks5h" if proxy.type() == QNetworkProxy.ProxyType.Socks5Proxy else "http"
    login = f"{quote(proxy.user(), safe='')}:{quote(proxy.password(), safe='')}@" if proxy.user() else ""
    url = f"{scheme}://{login}{proxy.hostName()}:{proxy.port()}"
    direct = ",".join(urlsplit(entry).hostname or entry for entry in manager.noProxyList() if entry)
    variables = {"http_proxy": url, "https_proxy": url, "no_proxy": direct}
    return {**variables, **{name.upper(): value for name, value in variables.items()}}
