<!DOCTYPE qgis>
<qgis version="3.38.0" styleCategories="Symbology|Temporal">
  <temporal enabled="1" mode="3" fetchMode="0">
    <ranges>
      {% for begin, end in periods %}
      <range band="{{ loop.index }}" begin="{{ begin }}T00:00:00" end="{{ end }}T00:00:00" includeBeginning="1" includeEnd="0"/>
      {% endfor %}
    </ranges>
  </temporal>
  <pipe>
    <rasterrenderer type="paletted" band="{{ periods | length }}" opacity="1" alphaBand="-1">
      <colorPalette>
        {% for entry in legend %}
        <paletteEntry value="{{ entry.code }}" color="{{ entry.colour }}" alpha="255" label="{{ entry.name }}"/>
        {% endfor %}
      </colorPalette>
    </rasterrenderer>
  </pipe>
</qgis>
