//! The first pass: one definition after another, passing over whatever is read later.

use super::{Function, ModuleText};
use crate::error::{Error, Result};
use crate::reader::attributes::FunctionAttributes;
use crate::reader::lexer::{Lexer, Name};

/// The starts of files that are given by mistake.
const OTHER_FORMATS: [(&[u8], &str); 3] = [
    (b"\x7fELF", "this is an ELF file, not LLVM IR"),
    (b"\xff\xfe", "this file is UTF-16; save it as UTF-8"),
    (b"\xfe\xff", "this file is UTF-16; save it as UTF-8"),
];

/// Passes a type without reading it.
pub(super) fn skip_type(lexer: &mut Lexer<'_>) -> Result<()> {
    let is_target_type = lexer.at_word("target");
    lexer.skip_token()?;
    if is_target_type || lexer.eat_word("addrspace") {
        lexer.skip_token()?;
    }
    while matches!(lexer.peek(), b'*' | b'(') {
        if lexer.peek() == b'*' {
            return Err(crate::reader::types::typed_pointer(lexer));
        }
        lexer.skip_token()?;
    }
    Ok(())
}

impl<'a> ModuleText<'a> {
    pub(super) fn scan_definitions(&mut self) -> Result<()> {
        if let Some((_, message)) = OTHER_FORMATS.iter().find(|(magic, _)| self.text.starts_with(magic)) {
            return Err(Error::new(*message));
        }
        let lexer = &mut Lexer::new(self.text, if self.text.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 });
        while !lexer.at_end() {
            let start = *lexer;
            match lexer.peek() {
                b'@' => self.scan_global(lexer)?,
                b'!' => self.scan_metadata(lexer)?,
                b'%' => {
                    let name = lexer.name(b'%')?;
                    lexer.expect(b'=').and_then(|()| lexer.expect_word("type"))?;
                    if !self.types.declare(name.clone(), lexer.offset) {
                        return Err(start.error(format!("the type `%{name}` is defined twice")));
                    }
                    skip_type(lexer)?;
                }
                b'$' => {
                    let name = lexer.name(b'$')?;
                    lexer.expect(b'=').and_then(|()| lexer.expect_word("comdat"))?;
                    if lexer.eat_word("nodeduplicate") {
                        self.ungrouped.push(name);
                    } else if !lexer.eat_word("any") {
                        return Err(
                            lexer.expected("`any` or `nodeduplicate`, which are the kinds of comdat that ELF has")
                        );
                    }
                }
                // A ThinLTO summary: `^0 = kind: value`.
                b'^' => (0..5).try_for_each(|_| lexer.skip_token())?,
                _ => self.scan_keyword(lexer)?,
            }
        }
        Ok(())
    }

    fn scan_keyword(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let start = *lexer;
        match lexer.word() {
            b"define" => self.scan_function(lexer, true)?,
            b"declare" => self.scan_function(lexer, false)?,
            b"attributes" => self.scan_attribute_group(lexer)?,
            b"source_filename" => {
                self.module.source_name = lexer.expect(b'=').and_then(|()| lexer.string())?.into_owned()
            }
            b"target" if lexer.eat_word("triple") => {
                let triple = lexer.expect(b'=').and_then(|()| lexer.string())?;
                self.triple = Some(String::from_utf8_lossy(&triple).into_owned()).filter(|triple| !triple.is_empty());
            }
            b"target" => {
                lexer.expect_word("datalayout").and_then(|()| lexer.expect(b'='))?;
                let layout = lexer.string()?;
                let specifications = || layout.split(|&byte| byte == b'-');
                self.data_layout = Some((String::from_utf8_lossy(&layout).into_owned(), start.offset));
                if specifications().any(|each| each.starts_with(b"i64:"))
                    && !specifications().any(|each| each.starts_with(b"i128:128"))
                {
                    self.types.wide_align = 8;
                }
            }
            b"module" if lexer.eat_word("asm") => self.scan_module_assembly(lexer)?,
            b"uselistorder" | b"uselistorder_bb" => {
                while lexer.peek() != b'{' {
                    lexer.skip_token()?;
                }
                lexer.skip_group()?;
            }
            _ => return Err(start.expected("a definition or a declaration")),
        }
        Ok(())
    }

    fn scan_attribute_group(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let number = group_number(lexer)?;
        lexer.expect(b'=').and_then(|()| lexer.expect(b'{'))?;
        let attributes = self.attribute_groups.entry(number).or_default();
        while !lexer.eat(b'}') {
            if !attributes.parse_one(lexer)? {
                return Err(lexer.expected("a function attribute"));
            }
        }
        Ok(())
    }

    fn scan_function(&mut self, lexer: &mut Lexer<'a>, has_body: bool) -> Result<()> {
        while lexer.peek() == b'!' {
            lexer.skip_token().and_then(|()| lexer.skip_metadata())?;
        }
        let linkage = super::global::Linkage::parse(lexer)?;
        let header = lexer.offset;
        while lexer.peek() != b'@' {
            lexer.skip_token().map_err(|_| Error::new("expected the function's name").at(header))?;
        }
        let (start, name) = (*lexer, lexer.name(b'@')?);
        let symbol = self.declare(&start, &name, Some(self.functions.len() as u32))?;
        if lexer.peek() != b'(' {
            return Err(lexer.expected("`(`"));
        }
        lexer.skip_group()?;
        let mut function = Function {
            symbol,
            header,
            body: None,
            attributes: FunctionAttributes::default(),
            groups: Vec::new(),
            signature: None,
            intrinsic: None,
            personality: None,
            subprogram: None,
        };
        while self.scan_function_property(lexer, &mut function, &name, has_body)? {}
        if has_body {
            let start = lexer.offset;
            if lexer.peek() != b'{' {
                return Err(lexer.expected("an attribute or `{`"));
            }
            lexer.skip_group()?;
            function.body = Some(start..lexer.offset).filter(|_| !linkage.is_only_for_inlining);
        }
        linkage.apply(&mut self.module.symbols[symbol], function.body.is_some()).map_err(|error| error.at(header))?;
        self.functions.push(function);
        Ok(())
    }

    /// Reads one of the things that follow the parameters, if another does.
    fn scan_function_property(
        &mut self,
        lexer: &mut Lexer<'a>,
        function: &mut Function<'a>,
        name: &Name<'a>,
        has_body: bool,
    ) -> Result<bool> {
        let start = lexer.offset;
        match (lexer.peek(), lexer.peek_word()) {
            (b'#', _) => function.groups.push((group_number(lexer)?, start)),
            (b'!', _) if has_body => {
                if lexer.name(b'!')? == Name::Text(b"dbg".into()) {
                    function.subprogram = Some(lexer.offset);
                }
                lexer.skip_metadata()?;
            }
            (_, b"unnamed_addr" | b"local_unnamed_addr") => _ = lexer.word(),
            (_, b"personality") => {
                lexer.word();
                skip_type(lexer)?;
                function.personality = Some(lexer.offset);
                lexer.skip_token()?;
            }
            (_, word @ (b"gc" | b"prefix" | b"prologue" | b"addrspace" | b"partition")) => {
                return Err(Error::unsupported(format_args!("`{}`", word.escape_ascii()))
                    .at(start)
                    .in_function(name.to_string().as_bytes()));
            }
            _ => return Ok(self.scan_placement(lexer, function.symbol)? || function.attributes.parse_one(lexer)?),
        }
        Ok(true)
    }
}

pub(in crate::reader) fn group_number(lexer: &mut Lexer<'_>) -> Result<u32> {
    let found = if lexer.peek() == b'#' { lexer.numbered_name() } else { None };
    found.ok_or_else(|| lexer.expected("an attribute group such as `#0`"))
}
