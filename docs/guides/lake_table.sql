{# A dbt materialization that loads a Paimon table through paimon_fdw. See bi-and-dbt.md. #}

{# dbt's own list of relations leaves foreign tables out. #}
{% macro lake_table_exists() %}
  {% set query %}
    SELECT count(*) FROM pg_foreign_table WHERE ftrelid = to_regclass({{ lake_literal(this) }})
  {% endset %}
  {{ return(execute and run_query(query)[0][0] > 0) }}
{% endmacro %}

{% macro is_lake_incremental() %}
  {{ return(not should_full_refresh() and lake_table_exists()) }}
{% endmacro %}

{% macro lake_literal(value) -%}
  '{{ value | string | replace("'", "''") }}'
{%- endmacro %}

{% macro lake_names(names) -%}
  ARRAY[{% for name in names %}{{ lake_literal(name) }}{{ ", " if not loop.last }}{% endfor %}]::text[]
{%- endmacro %}

{% materialization lake_table, adapter='postgres' %}
  {% set server = config.require('server') %}
  {% set strategy = config.get('strategy', 'insert') %}
  {% set primary_key = config.get('primary_key', []) %}
  {% set partitioned_by = config.get('partitioned_by', []) %}
  {% if strategy not in ('insert', 'replace_partitions') %}
    {{ exceptions.raise_compiler_error("strategy must be insert or replace_partitions, not " ~ strategy) }}
  {% elif strategy == 'replace_partitions' and not partitioned_by %}
    {{ exceptions.raise_compiler_error("replace_partitions needs partitioned_by") }}
  {% elif primary_key is string or partitioned_by is string %}
    {{ exceptions.raise_compiler_error("primary_key and partitioned_by must be lists") }}
  {% endif %}

  {{ run_hooks(pre_hooks, inside_transaction=false) }}
  {{ run_hooks(pre_hooks, inside_transaction=true) }}

  {# The model may read its own table, so it is computed before anything is deleted. #}
  {% call statement('stage') %}
    CREATE TEMP TABLE lake_batch ON COMMIT DROP AS {{ sql }}
  {% endcall %}
  {% set columns = run_query(
      "SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum),"
      ~ " string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)"
      ~ " FROM pg_attribute WHERE attrelid = 'pg_temp.lake_batch'::regclass AND attnum > 0")[0] %}

  {% if not lake_table_exists() %}
    {# ROLLBACK does not undo a table's creation, so a run that failed may have left it, empty. #}
    {% call statement('create') %}
      SELECT paimon.create_database({{ lake_literal(server) }}, {{ lake_literal(this.schema) }}, if_not_exists => true);
      CREATE FOREIGN TABLE {{ this }} ({{ columns[1] }}) SERVER {{ adapter.quote(server) }};
      DO $create$ BEGIN
        PERFORM paimon.create_table_for({{ lake_literal(this) }}, {{ lake_names(primary_key) }},
            {{ lake_names(partitioned_by) }}, {{ lake_literal(tojson(config.get('options', {}))) }});
      EXCEPTION WHEN duplicate_object THEN
        IF {{ not should_full_refresh() }} AND paimon.current_snapshot({{ lake_literal(this) }}) IS NOT NULL THEN
          RAISE duplicate_object USING MESSAGE = SQLERRM, HINT = 'Import it, or replace its rows with --full-refresh.';
        END IF;
      END $create$
    {% endcall %}
  {% endif %}

  {% if should_full_refresh() %}
    {% call statement('empty') %} TRUNCATE {{ this }} {% endcall %}
  {% elif strategy == 'replace_partitions' %}
    {# A DELETE drops files unread only if its condition is on constants, not a join. #}
    {% set conditions %}
      SELECT DISTINCT concat_ws(' AND '
      {%- for name in partitioned_by %},
        {{ lake_literal(adapter.quote(name)) }} || coalesce(' = ' || quote_literal({{ adapter.quote(name) }}), ' IS NULL')
      {%- endfor %}) FROM lake_batch
    {% endset %}
    {% set partitions = run_query(conditions).columns[0].values() %}
    {% if partitions %}
      {% call statement('replace') %} DELETE FROM {{ this }} WHERE {{ partitions | join(' OR ') }} {% endcall %}
    {% endif %}
  {% endif %}

  {% call statement('main') %}
    INSERT INTO {{ this }} ({{ columns[0] }}) SELECT * FROM lake_batch
  {% endcall %}

  {% do apply_grants(this, config.get('grants'), should_revoke=true) %}
  {{ run_hooks(post_hooks, inside_transaction=true) }}
  {% do adapter.commit() %}
  {{ run_hooks(post_hooks, inside_transaction=false) }}
  {{ return({'relations': []}) }}
{% endmaterialization %}
