<PAMDataset>
  <PAMRasterBand band="1">
    <GDALRasterAttributeTable tableType="thematic">
      {% for name, type, usage in [("Value", 0, 5), ("Class", 2, 2), ("Red", 0, 6), ("Green", 0, 7), ("Blue", 0, 8)] %}
      <FieldDefn index="{{ loop.index0 }}"><Name>{{ name }}</Name><Type>{{ type }}</Type><Usage>{{ usage }}</Usage></FieldDefn>
      {% endfor %}
      {% for entry in legend %}
      <Row index="{{ loop.index0 }}"><F>{{ entry.code }}</F><F>{{ entry.name }}</F>{% for part in entry.rgb %}<F>{{ part }}</F>{% endfor %}</Row>
      {% endfor %}
    </GDALRasterAttributeTable>
  </PAMRasterBand>
</PAMDataset>
