<!DOCTYPE qgis>
<qgis version="3.34.0" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="singlebandpseudocolor" band="{{ band }}" opacity="1" alphaBand="-1"
        classificationMin="{{ ramp[0][0] }}" classificationMax="{{ ramp[-1][0] }}">
      <rastershader>
        <colorrampshader colorRampType="INTERPOLATED" classificationMode="1" clip="0"
            minimumValue="{{ ramp[0][0] }}" maximumValue="{{ ramp[-1][0] }}">
          {% for value, colour in ramp %}
          <item value="{{ value }}" color="{{ colour }}" alpha="255" label="{{ value }}"/>
          {% endfor %}
        </colorrampshader>
      </rastershader>
    </rasterrenderer>
  </pipe>
</qgis>
