#!/usr/bin/env bash
# offld knows every option of lld 22: each is accepted or refused by name, and --help lists just those that work.
. "$(dirname "$0")/../parts/prelude.sh"
hidden=(--check-dynamic-relocations --chroot=x --disable-verify -d -G1 -g --long-plt --lto-obj-path=x --mips-got-size=1
  --no-add-needed --no-android-memtag-{heap,stack} --no-bp-compression-sort-startup-functions --no-call-graph-profile-sort
  --no-check-dynamic-relocations --no-copy-dt-needed-entries --no-ctors-in-init-array --no-keep-memory --rpath-link=x
  --secure-plt --sort-common --thinlto-emit-{imports,index}-files --thinlto-index-only{,=x}
  --thinlto-{object-suffix,prefix}-replace='x;y' -Ttext-segment=0 --warn-{execstack,once,shared-textrel})
keywords=({,no}{combreloc,copyreloc,dynamic-undefined-weak,execstack,keep-text-section-prefix,lrodata-after-bss}
  {,no}{pack-relative-relocs,relro,sectionheader,separate-code,start-stop-gc,text} defs undefs force-{bti,ibt} global
  hazardplt ifunc-noplt initfirst interpose lazy muldefs no{btcfi,defaultlib,delete,dlopen,gnustack,w} origin pac-plt
  rel rela retpolineplt rodynamic separate-loadable-segments shstk wxneeded {common,max}-page-size=4096 stack-size=1
  {bti,cet,execute-only,gcs,pauth,zicfiss,zicfilp-func-sig,zicfilp-unlabeled}-report=none gcs-report-dynamic=none
  {gcs,zicfilp,zicfiss}'=never' 'dead-reloc-in-nonalloc=a=1' 'start-stop-visibility=hidden')
mapfile -t listed < <(ld.lld --help | grep -oP '^  \K-\S+( <)?' | sed -E 's/ <$/\t/; s/=([<[].*|file|glob)/=1/; s/<.*/1/; /^-z/d')
[ ${#listed[@]} -gt 300 ] || fail "lld lists only ${#listed[@]} options"

help=$("$LD" --help); refused=0
for option in "${listed[@]}" "${hidden[@]}" "${keywords[@]/#/-z}"; do
  step "$option"
  read -ra words <<< "${option/$'\t'/ 1}"
  said=$("$LD" --version "${words[@]}" 2>&1) || true
  [[ $said != *"unknown argument"* && $said != *"unknown -z value"* && $said != *"missing argument"* ]] || fail "$said"
  name=$(sed -E 's/^-z//; s/^-+//; s/[=\t].*//; s/(O|G)1$/\1/' <<< "$option")
  if [[ $said == *"$name is not supported"* ]]; then
    refused=$((refused + 1)); lacks "(^| )(-+|-z )$name([ ,=[]|\$)" "$help"
  else [[ $help == *"$name"* ]] || fail "not in --help"; fi
done
HELD="$((${#listed[@]} + ${#hidden[@]} + ${#keywords[@]})) spellings are known, and $refused of them are refused by name"
