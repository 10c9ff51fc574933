# SPDX-License-Identifier: Apache-2.0
"""The Debian arm64 programs that the benchmark traces, and the work that each is given."""
PACKAGES = ("gzip", "lua5.4", "cpp-12", "xz-utils", "sqlite3", "perl-base", "bzip2", "mawk",
            "jq")
LIBC = "lib/aarch64-linux-gnu/libc.so.6"


def gzip(root, _):
    return [root / "bin/gzip", "-6", "-c", root / LIBC]


def xz(root, _):
    return [root / "usr/bin/xz", "-6", "-c", root / LIBC]


def lua(root, _, count=30000):
    return [root / "usr/bin/lua5.4", "-e", f"""local t, s = {{}}, 1
for i = 1, {count} do s = (s * 1103515245 + 12345) % 2147483648; t[i] = tostring(s) end
table.sort(t)
for _, v in ipairs(t) do s = s + #v:gsub('1', 'xx') end"""]


def cc1(root, scratch):
    (scratch / "input.c").write_text("".join(
        f"int f{n}(int *a, int n) {{ int s = {n}; for (int i = 0; i < n; i++) "
        f"s += a[i] % {n} ? s * a[i] : i; return s; }}\n" for n in range(1, 13)))
    return [root / "usr/lib/gcc/aarch64-linux-gnu/12/cc1", "-quiet", "-O2", "-fpreprocessed",
            scratch / "input.c", "-o", "/dev/null"]


def sqlite(root, _, count=16000):
    return [root / "usr/bin/sqlite3", "-batch", "-init", "/dev/null", ":memory:", f"""
create table t(a integer primary key, b, c);
with recursive n(i) as (select 1 union all select i + 1 from n where i < {count})
insert into t select i, printf('%x', i * 2654435761 % 1000003), i % 97 from n;
create index tb on t(b);
select c, count(*), max(b) from t where b like '%a%' group by c order by 2 limit 3;
select count(*) from t x join t y on x.b = y.b where x.c < 50;"""]


def perl(root, _, count=30000):
    return [root / "usr/bin/perl", "-e", """my ($s, %h) = (1);
for (1 .. $ARGV[0]) {
    $s = ($s * 1103515245 + 12345) % 2147483648;
    $h{$1} .= reverse $2 if sprintf("%x-%o", $s, $_) =~ /^(\\w{1,3})\\w*-(\\d+)/;
}
print scalar(split /7/, join ",", map { $h{$_} } sort keys %h);""", count]


def bzip2(root, _):
    return [root / "bin/bzip2", "-c", root / LIBC]


def awk(root, _):
    return [root / "usr/bin/mawk", """BEGIN { s = 1
    for (i = 0; i < 60000; i++) {
        s = (s * 75 + 74) % 65537
        n = split(sprintf("%d %x %o", s, s, i), words)
        if (words[2] ~ /^[a-f]+[0-9]/) seen[substr(words[2], 1, 3)] += n
    }
    for (key in seen) total += length(key) * seen[key]
    print total }"""]


def jq(root, _):
    return [root / "usr/bin/jq", "-n", """[range(9000) | {id: ., name: "n\\(. * 7919 % 1009)"}]
    | group_by(.name) | map({key: .[0].name, value: map(.id) | add}) | from_entries
    | tojson | fromjson | length"""]
