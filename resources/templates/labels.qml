<!DOCTYPE qgis>
<qgis version="3.34.0" styleCategories="Symbology|Fields|Forms">
  <renderer-v2 type="categorizedSymbol" attr="coalesce(label, '') != ''">
    <categories>
      <category value="0" label="To label" symbol="0" render="true" type="long"/>
      <category value="1" label="Labelled" symbol="1" render="true" type="long"/>
    </categories>
    <symbols>
      {% for colour in ("240,228,66,255", "0,158,115,255") %}
      <symbol name="{{ loop.index0 }}" type="marker" alpha="1">
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="color" type="QString" value="{{ colour }}"/>
            <Option name="size" type="QString" value="3"/>
          </Option>
        </layer>
      </symbol>
      {% endfor %}
    </symbols>
  </renderer-v2>
  <fieldConfiguration>
    <field name="label">
      <editWidget type="ValueMap">
        <config>
          <Option type="Map">
            <Option name="map" type="List">
              {% for name in names %}
              <Option type="Map"><Option name="{{ name }}" value="{{ name }}" type="QString"/></Option>
              {% endfor %}
            </Option>
          </Option>
        </config>
      </editWidget>
    </field>
  </fieldConfiguration>
</qgis>
