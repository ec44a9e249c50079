"""QGIS's proxy settings, as the variables that uv, GDAL and requests read."""

from __future__ import annotations

from urllib.parse import quote, urlsplit

from qgis.core import QgsNetworkAccessManager, QgsSettings
from qgis.PyQt.QtNetwork import QNetworkProxy


def proxy_variables() -> dict[str, str]:
    """Empty unless QGIS has a proxy of its own, so that the system's settings then apply."""
    if not QgsSettings().value("proxy/proxyEnabled", False, bool):
        return {}
    manager = QgsNetworkAccessManager.instance()
    manager.setupDefaultProxyAndCache()
    proxy = manager.fallbackProxy()
    if not proxy.hostName():
        return {}
    scheme = "socks5h" if proxy.type() == QNetworkProxy.ProxyType.Socks5Proxy else "http"
    login = f"{quote(proxy.user(), safe='')}:{quote(proxy.password(), safe='')}@" if proxy.user() else ""
    url = f"{scheme}://{login}{proxy.hostName()}:{proxy.port()}"
    direct = ",".join(urlsplit(entry).hostname or entry for entry in manager.noProxyList() if entry)
    variables = {"http_proxy": url, "https_proxy": url, "no_proxy": direct}
    return {**variables, **{name.upper(): value for name, value in variables.items()}}
