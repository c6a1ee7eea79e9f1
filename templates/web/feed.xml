<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>{{ urn() }}</id>
<title>Sitemap changes of {{ name|plain }}</title>
<subtitle>{{ url|plain }}</subtitle>
<updated>{{ timestamp(updated) }}</updated>
<author><name>sitemon</name></author>
<link rel="self" href="{{ origin }}{{ url_for('feed.feed', name=name) }}"/>
<link href="{{ origin }}{{ url_for('site.site', name=name) }}"/>
{% for line, rows, more in entries %}
{% set result = line.result %}
<entry>
<id>{{ urn(result.check, timestamp(result.at)) }}</id>
<title>{% if line.badge %}{{ line.badge.label }}: {% endif %}{{ line.text }}</title>
<updated>{{ timestamp(result.at) }}</updated>
<link href="{{ origin }}{{ url_for('changes.changes', name=name, to=result.check) }}"/>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">
{% for alert in result.alerts if alert.state != "open" %}<p>{{ alert.message|plain|prose }}</p>{% endfor %}
<p>Check {{ result.check }}: {{ result.pages|counted("page") }} listed.</p>
{% if rows %}
<ul>
{% for kind, row in rows %}<li>{{ kind_words(name)[kind].title }}: {{ row.url }}{% if row.to %} → {{ row.to }}{% endif %}{% if row.verdict %} ({{ row.verdict }}){% endif %}</li>{% endfor %}
{% if more %}<li>and {{ more|number }} more</li>{% endif %}
</ul>
{% endif %}
</div></content>
</entry>
{% endfor %}
</feed>
