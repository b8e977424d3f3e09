from django import template

from runners.egress.models import hosts_of

register = template.Library()
register.simple_tag(hosts_of)
