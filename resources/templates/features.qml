{% macro hatch(where) %}
        <layer class="SimpleFill" enabled="1">
          <Option type="Map">
            <Option name="color" type="QString" value="0,0,0,255"/>
            <Option name="style" type="QString" value="{{ 'no' if where else 'b_diagonal' }}"/>
            <Option name="outline_style" type="QString" value="no"/>
          </Option>
          {% if where %}
          <data_defined_properties><Option type="Map"><Option name="properties" type="Map">
            <Option name="fillStyle" type="Map">
              <Option name="active" type="bool" value="true"/>
              <Option name="expression" type="QString" value="if({{ where }}, 'b_diagonal', 'no')"/>
              <Option name="type" type="int" value="3"/>
            </Option>
          </Option></Option></data_defined_properties>
          {% endif %}
        </layer>
{% endmacro %}
<!DOCTYPE qgis>
<qgis version="3.34.0" styleCategories="Symbology">
  <renderer-v2 type="{{ 'categorizedSymbol' if column else 'singleSymbol' }}" attr="{{ column or '' }}">
    <categories>
      {% for entry in legend %}
      {# A print layout would evaluate [% ... %] in a label. #}
      <category value="{{ entry.code }}" label="{{ entry.name | replace('[%', '[ %') }}" symbol="{{ loop.index0 }}" render="true" type="long"/>
      {% endfor %}
      {% if hatched %}
      {# No feature has this value. It puts the hatching in the legend. #}
      <category value="-1" label="To review" symbol="review" render="true" type="long"/>
      {% endif %}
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
        {{ hatch('"review"') if hatched else '' }}
      </symbol>
      {% endfor %}
      {% if hatched %}
      <symbol name="review" type="fill" alpha="1">{{ hatch('') }}</symbol>
      {% endif %}
    </symbols>
  </renderer-v2>
</qgis>
