// Text and paths arrive as they were typed.
// RUN: for text in '[[11]]' '[[]]' '[a,b]' '[]' '{}' ++ = a= --profile= '--arg=[[11]]' -- run ''; do \
// RUN:   test "$(weft run %s --arg "$text")" = "$text" && \
// RUN:   test "$(weft run --arg="$text" %s)" = "$text" || exit; \
// RUN: done
// RUN: weft run %s '-a[[11]]' | grep -xF '[[11]]'

// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: for name in '[[aa]]' '{}' ++ a=; do \
// RUN:   weft compile %s -o "$name" && test -f "$name" && weft run "$name" -a ok | grep -x ok || exit; \
// RUN: done
// RUN: weft run %s -a ok --trace '[[tt]]' && test -f '[[tt]]'
// RUN: exits 1 weft run %s -f '{}' 2>&1 | grep -F "'{}'"
// RUN: exits 1 weft kernels --plugin '[[pp]]' 2>&1 | grep -F '[[pp]]: '
// RUN: exits 2 weft run %s --trace= --profile 2>&1 | grep 'found nothing'
// RUN: exits 2 weft '[[11]]' 2>&1 | grep -F "found '[[11]]'"

func.func @main(%text: !tfrt.string) -> !tfrt.string {
  tfrt.return %text : !tfrt.string
}
