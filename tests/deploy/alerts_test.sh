#!/usr/bin/env bash
# Each alert fires when it should, stays quiet when it should, and links to a remedy.
source "$(dirname "$0")/common.sh"

promtool check rules "$chart/files/alerts.yaml"
promtool test rules "$here/alerts_cases.yaml"

yq -r '.groups[].rules[] | "\(.alert) \(.annotations.runbook_url)"' "$chart/files/alerts.yaml" |
  while read -r alert link; do
    grep -q "alertname=\"$alert\"" "$here/alerts_cases.yaml" || die "FAILED: $alert has no case"
    grep -qx "### $alert" "$root/docs/monitoring.md" || die "FAILED: $alert has no remedy"
    expect "$alert links to its remedy" "docs/monitoring.md#${alert,,}" "$link"
  done
