//! Sessions, in the probe and in plain `opt`.

use passmap_llvm::{Backend, Opt, OptSettings, SessionStep, Toolchain};

/// A second licm hoists the load only with a fresh MemorySSA.
const NEST: &str = "
define void @copy(ptr %handle) {
entry:
  %base = load ptr, ptr %handle
  br label %outer
outer:
  br label %inner
inner:
  br i1 true, label %body, label %latch
body:
  %field = getelementptr i8, ptr %base, i64 64
  %value = load ptr, ptr %field
  store ptr %value, ptr %base
  br label %inner
latch:
  br label %outer
}";

#[test]
fn each_step_gets_fresh_analyses() {
    [Backend::Auto, Backend::Opt].into_iter().for_each(check_fresh_analyses);
}

fn check_fresh_analyses(backend: Backend) {
    let settings = OptSettings { backend, ..OptSettings::default() };
    let opt = Opt::new(Toolchain::find(Some("19"), None).unwrap(), settings).unwrap();
    let licm = "function(loop-mssa(licm))";
    let load_is_hoisted = |text: String| text.find("%value = load").unwrap() < text.find("outer:").unwrap();
    assert!(!load_is_hoisted(opt.text(NEST.as_bytes(), &format!("{licm},{licm}")).unwrap()));
    let steps = [SessionStep::Run(licm.into()), SessionStep::Run(licm.into())];
    assert!(load_is_hoisted(opt.session(NEST.as_bytes()).text_after(&steps).unwrap()));
}
