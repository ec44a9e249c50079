<!DOCTYPE qgis>
<qgis version="3.34.0" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="paletted" band="1" opacity="1" alphaBand="-1">
      <colorPalette>
        {% for entry in legend %}
        <paletteEntry value="{{ entry.code }}" color="{{ entry.colour }}" alpha="255" label="{{ entry.name }}"/>
        {% endfor %}
      </colorPalette>
    </rasterrenderer>
  </pipe>
</qgis>
