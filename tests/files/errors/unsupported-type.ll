; show: error
define void @extended(ptr %p) {
  %x = load ppc_fp128, ptr %p
  ret void
}
;| seldag: error: unsupported-type.ll:3:3: in function `extended`: a value of type `ppc_fp128` is not supported
;|   %x = load ppc_fp128, ptr %p
;|   ^
