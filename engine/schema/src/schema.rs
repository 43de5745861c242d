//! The variables of a dataset or a model, in order.

use foldhash::HashMap;

use crate::{Coder, SchemaError, Variable};

/// The position of a variable in its schema.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VariableId(pub u32);

impl VariableId {
    pub fn new(index: usize) -> Self {
        Self(index as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Schema {
    variables: Vec<Variable>,
    missing_markers: Vec<String>,
    ids: HashMap<String, VariableId>,
}

impl Schema {
    pub fn new(variables: Vec<Variable>) -> Result<Self, SchemaError> {
        let mut ids = HashMap::default();
        for (index, variable) in variables.iter().enumerate() {
            variable.check()?;
            if ids.insert(variable.name.clone(), VariableId::new(index)).is_some() {
                return Err(SchemaError::RepeatedVariable(variable.name.clone()));
            }
        }
        Ok(Self { variables, missing_markers: Vec::new(), ids })
    }

    /// Makes these texts mean a missing cell too, in every column.
    pub fn with_missing_markers(self, missing_markers: Vec<String>) -> Self {
        Self { missing_markers, ..self }
    }

    pub fn missing_markers(&self) -> &[String] {
        &self.missing_markers
    }

    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    pub fn len(&self) -> usize {
        self.variables.len()
    }

    pub fn is_empty(&self) -> bool {
        self.variables.is_empty()
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = VariableId> + ExactSizeIterator + Clone + use<> {
        (0..self.variables.len()).map(VariableId::new)
    }

    pub fn id(&self, name: &str) -> Option<VariableId> {
        self.ids.get(name).copied()
    }

    /// As [`Self::id`], with an error that says which names there are.
    pub fn require(&self, name: &str) -> Result<VariableId, SchemaError> {
        self.id(name).ok_or_else(|| SchemaError::UnknownVariable {
            name: name.to_owned(),
            hint: unknown_name_hint(name, self.variables.iter().map(|variable| variable.name.as_str())),
        })
    }

    pub fn coder(&self, variable: VariableId) -> Coder {
        Coder::new(&self[variable], &self.missing_markers)
    }

    /// The number of cells in a table over these variables, or `None` if it overflows.
    pub fn table_cells(&self, variables: impl IntoIterator<Item = VariableId>) -> Option<u64> {
        variables.into_iter().try_fold(1u64, |cells, id| cells.checked_mul(self[id].state_count() as u64))
    }
}

impl std::ops::Index<VariableId> for Schema {
    type Output = Variable;

    fn index(&self, id: VariableId) -> &Variable {
        &self.variables[id.index()]
    }
}

/// The end of a message about a name that is not among `known`: the likely spelling, or the choices.
pub fn unknown_name_hint<'a>(name: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    const LISTED: usize = 20;
    let letters = |text: &str| text.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
    let wanted = letters(name);
    if let Some(near) = known.clone().find(|other| !wanted.is_empty() && letters(other) == wanted) {
        return format!("did you mean {near:?}?");
    }
    let listed: Vec<String> = known.clone().take(LISTED).map(|other| format!("{other:?}")).collect();
    match known.count().saturating_sub(LISTED) {
        0 => format!("the choices are {}", listed.join(", ")),
        more => format!("the choices are {} and {more} more", listed.join(", ")),
    }
}
