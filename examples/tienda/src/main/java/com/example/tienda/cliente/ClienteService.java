package com.example.tienda.cliente;

import com.example.tienda.comun.NoEncontradoException;
import java.util.List;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
@Transactional(readOnly = true)
public class ClienteService {
  private final ClienteRepository repositorio;

  public ClienteService(ClienteRepository repositorio) {
    this.repositorio = repositorio;
  }

  public List<ClienteDto> listar() {
    return repositorio.findAll().stream().map(ClienteService::aDto).toList();
  }

  public ClienteDto buscar(Long id) {
    return repositorio
        .findById(id)
        .map(ClienteService::aDto)
        .orElseThrow(() -> new NoEncontradoException("Cliente", id));
  }

  @Transactional
  public ClienteDto crear(ClienteDto datos) {
    return aDto(repositorio.save(new Cliente(datos.nombre(), datos.correo())));
  }

  private static ClienteDto aDto(Cliente cliente) {
    return new ClienteDto(cliente.getId(), cliente.getNombre(), cliente.getCorreo());
  }
}
