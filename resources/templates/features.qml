<!DOCTYPE qgis>
<qgis version="3.34.0" styleCategories="Symbology">
  <renderer-v2 type="{{ 'categorizedSymbol' if column else 'singleSymbol' }}" attr="{{ column or '' }}">
    <categories>
      {% for entry in legend %}
      {# A print layout would evaluate [% ... %] in a label. #}
      <category value="{{ entry.code }}" label="{{ entry.name | replace('[%', '[ %') }}" symbol="{{ loop.index0 }}" render="true" type="long"/>
      {% endfor %}
    </categories>
    <symbols>
      {% for entry in legend %}
      <symbol name="{{ loop.index0 }}" type="{{ symbol }}" alpha="1">
        <layer class="Simple{{ symbol | title }}" enabled="1">
          <Option type="Map">
            <Option name="color" type="QString" value="{{ entry.rgb | join(',') }},255"/>
            <Option name="outline_color" type="QString" value="50,50,50,255"/>
            <Option name="outline_width" type="QString" value="0.15"/>
            <Option name="size" type="QString" value="3"/>
          </Option>
        </layer>
      </symbol>
      {% endfor %}
    </symbols>
  </renderer-v2>
</qgis>
