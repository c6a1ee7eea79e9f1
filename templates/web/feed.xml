<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>{{ urn() }}</id>
<title>Sitemap changes of {{ name|plain }}</title>
<subtitle>{{ url|plain }}</subtitle>
<updated>{{ timestamp(updated) }}</updated>
<author><name>sitemon</name></author>
<link rel="self" href="{{ origin }}{{ url_for('feed.feed', name=name) }}"/>
<link href="{{ origin }}{{ url_for('site.site', name=name) }}"/>
{% for identity, at, badge, title, link, paragraphs, rows, more in entries %}
<entry>
<id>{{ urn(*identity) }}</id>
<title>{% if badge %}{{ badge.label }}: {% endif %}{{ title }}</title>
<updated>{{ timestamp(at) }}</updated>
<link href="{{ origin }}{{ link }}"/>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">
{% for paragraph in paragraphs %}<p>{{ paragraph|plain|prose }}</p>{% endfor %}
{% if rows %}
<ul>
{% for kind, row in rows %}<li>{{ role_of(name).kinds[kind].title }}: {{ row.url }}{% if row.to %} → {{ row.to }}{% endif %}{% if row.verdict %} ({{ row.verdict }}){% endif %}</li>{% endfor %}
{% if more %}<li>and {{ more|number }} more</li>{% endif %}
</ul>
{% endif %}
</div></content>
</entry>
{% endfor %}
</feed>
