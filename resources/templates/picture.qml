<!DOCTYPE qgis>
<qgis version="3.34.0" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="multibandcolor" opacity="1" alphaBand="-1"
        redBand="{{ bands[0] }}" greenBand="{{ bands[1] }}" blueBand="{{ bands[2] }}">
      {% for colour in ("red", "green", "blue") %}
      <{{ colour }}ContrastEnhancement>
        <minValue>{{ low }}</minValue>
        <maxValue>{{ high }}</maxValue>
        <algorithm>StretchToMinimumMaximum</algorithm>
      </{{ colour }}ContrastEnhancement>
      {% endfor %}
    </rasterrenderer>
    <brightnesscontrast brightness="0" contrast="0" gamma="1.5"/>
  </pipe>
</qgis>
