#!/usr/bin/env bash
# Usage: linker.sh FOLDER RUST_LLD
# Makes FOLDER/link, which links for x86_64-pc-windows-msvc with MinGW's libraries in place of
# Microsoft's, and FOLDER/bcryptprimitives.dll, which Rust's library needs and Wine 8 lacks.
# What it links is for tests alone: a panic cannot unwind in it.
set -euo pipefail
mkdir -p "$1/lib"
cd "$1"
lld=$2
mingw=x86_64-w64-mingw32
libraries=/usr/$mingw/lib

# The symbols of Microsoft's C runtime that rustc refers to and MinGW does not define.
$mingw-gcc -c -x assembler -o runtime.o - <<'END'
.globl __chkstk, "??_7type_info@@6B@", _fltused
.text
__chkstk: jmp ___chkstk_ms
.data
"??_7type_info@@6B@": .quad 0
_fltused: .long 0
END
printf '%s\n' 'LIBRARY msvcrt.dll' EXPORTS __CxxFrameHandler3 _CxxThrowException >exceptions.def
$mingw-dlltool --input-def exceptions.def --output-lib exceptions.a

$mingw-gcc -shared -x c -o bcryptprimitives.dll - -ladvapi32 <<'END'
int __stdcall SystemFunction036(void *, unsigned long); /* RtlGenRandom */
__declspec(dllexport) int ProcessPrng(void *to, unsigned long long size) { return SystemFunction036(to, size); }
END

# rustc asks for kernel32.lib, which MinGW calls libkernel32.a.
for archive in "$libraries"/lib*.a; do
    name=${archive##*/lib}
    ln -sf "$archive" "lib/${name%.a}.lib"
done

before=("$lld" -flavor link -lldmingw /entry:mainCRTStartup /subsystem:console "/libpath:$PWD/lib"
    "$libraries/crt2.o" "$($mingw-gcc -print-file-name=crtbegin.o)" "$PWD/runtime.o")
after=("$PWD/exceptions.a" "$libraries/libmingw32.a" "$($mingw-gcc -print-libgcc-file-name)"
    "$libraries"/lib{mingwex,msvcrt,kernel32,advapi32}.a "$($mingw-gcc -print-file-name=crtend.o)"
    /alternatename:__image_base__=__ImageBase)
printf '#!/usr/bin/env bash\nexec %s "$@" %s\n' "${before[*]@Q}" "${after[*]@Q}" >./link
chmod +x link
