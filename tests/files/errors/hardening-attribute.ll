; show: error
define void @guarded() #0 {
  ret void
}
attributes #0 = { nounwind safestack }
;| seldag: error: hardening-attribute.ll:5:28: in function `guarded`: the attribute `safestack` is not supported
;| attributes #0 = { nounwind safestack }
;|                            ^
